"""Ways to draw units."""
