"""The expression language: its parser, expressions of rows, and arithmetic over statistics."""
