"""Plug-in estimates of the terms that a user writes: names, expressions and functions.

A `ModelFrame` holds the columns in use. Each independent `Sample` binds the statistics to its
units, a `Quantity` is arithmetic over those, and `PlugIn` is the estimator of the quantities.
"""
