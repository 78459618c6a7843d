"""The multivariate probit: its sampler, and probabilities under its draws."""
