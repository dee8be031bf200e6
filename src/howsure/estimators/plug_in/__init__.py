"""Plug-in estimates of the terms that a user writes: names, expressions and functions."""
