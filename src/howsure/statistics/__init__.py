"""Built-in statistics, callables, and the expressions that combine them."""
