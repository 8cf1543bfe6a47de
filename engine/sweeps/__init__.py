"""A grid of settings, backtested on shared forecasts or ranked by a model's errors or IC."""
