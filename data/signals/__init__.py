"""A user's information: dated series for models to read, and forecasts made elsewhere."""
