"""Compiled loops: the only code that imports Numba.

Kernels take and fill arrays, and release the GIL. A kernel never calls one in another file,
because Numba's disk cache would not notice an edit to the callee.
"""
