"""Turn a user's function into expressions, by running a copy of it on stand-ins that record."""
