"""The user's data as typed columns, and the way back to the form that it came in."""
