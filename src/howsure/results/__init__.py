"""What the verbs return, and its text, plots and report."""
