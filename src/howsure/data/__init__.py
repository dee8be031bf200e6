"""Columns, expressions over their rows, and the design that says what a unit is."""
