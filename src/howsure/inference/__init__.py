"""Intervals and p-values, as pure functions of replicates.

`distribution` holds what a bootstrap found, and `base` the contract of an interval method. `auto`
has the rule that chooses one, and `intervals.ConfidenceBounds` applies it.
"""
