"""Results as immutable values. `howsure.reporting` turns them into text, charts and pages."""
