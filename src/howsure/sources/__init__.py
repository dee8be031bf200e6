"""Where the rows live. A source picks the rows in use, and gives the estimator its samples.

`base` has the contract, `memory` and `lazy` the two sources, and `opening` chooses between them.
"""
