"""How well scores rank a universe's members, and where a portfolio of them earned its return."""
