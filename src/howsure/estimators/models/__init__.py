"""What every regression shares.

`formula` and `coding` turn a formula into a `matrix`. `algebra` factors tall matrices.
"""
