"""What is computed on the sample and on each resample.

`base` has the contract. `plug_in` evaluates names, expressions and functions. `models` has what
all regressions share, `least_squares` fits the linear one, and `equations` the others.
"""
