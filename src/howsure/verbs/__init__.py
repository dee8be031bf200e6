"""The public verbs, and the one pipeline that runs them.

A verb checks its options, opens a source and describes an `Analysis`. `pipeline` runs that over
the segments, and `intervals` is the analysis that puts an interval on any estimator.
"""
