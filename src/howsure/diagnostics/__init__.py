"""Notes on a result, and the checks on data and replicates that raise them."""
