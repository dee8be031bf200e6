"""What is computed on the sample and on each resample.

`base` has the contract. `plug_in` evaluates names, expressions and functions, and
`least_squares` fits a regression.
"""
