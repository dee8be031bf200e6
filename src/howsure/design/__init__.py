"""What is resampled: units within strata, their features, and batches of draws."""
