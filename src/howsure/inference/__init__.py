"""Intervals, p-values and notes: pure functions of replicates."""
