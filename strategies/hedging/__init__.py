"""A holding with short futures against it: how much, and in which products."""
