"""Argument parsing and terminal output. Commands import the rest only when they run."""

from .app import main

__all__ = ["main"]
