"""Intervals and p-values, as pure functions of replicates.

`estimand` holds what is known of a quantity beforehand, and `distribution` what a bootstrap found.
`base` has the contract of an interval method. `auto` has the rule that chooses one, and
`intervals.ConfidenceBounds` applies it.
"""
