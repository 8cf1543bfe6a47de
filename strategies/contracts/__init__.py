"""Which contracts of a product a position sits in, long or short."""
