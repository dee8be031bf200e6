"""Null distributions by rearranging the data: labels, signs, or one column."""
