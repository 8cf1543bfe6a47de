"""Changing an account's settings, correcting its past, and reading what was changed."""
