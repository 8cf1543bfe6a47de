"""A run's or a sweep's backtests together, and what is kept of each."""
