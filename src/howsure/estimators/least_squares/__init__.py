"""Least squares, as an estimator.

`fit` solves a model's matrix. `estimator` describes the coefficients to inference, and its
subclasses in `pairs` and `residuals` refit each resample.
"""
