"""The public verbs. Each reads its options, asks the engine, and builds results."""
