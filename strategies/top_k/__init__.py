"""Holds the best-scored members of a universe, and may hedge them or short the worst."""
