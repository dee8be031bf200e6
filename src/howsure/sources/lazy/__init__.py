"""The source for a table too large to fetch. Its engine runs a few queries, and totals come back.

`survey` counts the rows and samples them, so that the source for memory can say what they mean.
`units` decides what to resample, and `totals`, `quantiles` and `gram` fetch what each unit holds.
"""
