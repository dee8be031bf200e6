"""What is computed on the sample and on each resample."""
