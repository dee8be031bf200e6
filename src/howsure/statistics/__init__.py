"""What is computed on a sample: the built-in statistics, users' functions, and terms of them.

`base` has the contract. Each built-in is defined beside its formula, in `moments`, `order`, `ranks`
or `metrics`, and `terms` reads what the user asked for.
"""
