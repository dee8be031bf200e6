"""Logistic and Poisson regression, as smooth estimating equations.

`fit` solves them for the sample, `newton` for batches of resamples, and `estimator` puts the two
behind the contract. A family is defined in `models/families.py`.
"""
