"""From a verb's data and options to a problem for the engine, with its segments and groups."""
