"""Runs an account's models and strategies over its days, and writes the results to the journal."""
