"""Binds statistics to a design, and runs the draws in batches."""
