"""Least squares, as an estimator.

`formula` and `coding` turn a formula into a `matrix`, which `fit` solves. `estimator` describes the
coefficients to inference, and its subclasses in `pairs` and `residuals` refit each resample.
"""
