"""Least squares: formulas, the fit, and the ways to resample it."""
