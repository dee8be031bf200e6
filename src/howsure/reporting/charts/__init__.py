"""The pieces of charts. None loads Matplotlib until it draws."""
