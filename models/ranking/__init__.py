"""Models that score every member of a universe each day."""
