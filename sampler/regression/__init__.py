"""Linear regression under any prior: its sampler, and predictions from its draws."""
