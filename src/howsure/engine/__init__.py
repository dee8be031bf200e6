"""The one loop over replicates: batches, threads, processes, progress and cancelling."""
