"""Resampling schemes: the contract in `base`, and each scheme with its sampler."""
