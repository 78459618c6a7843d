"""The multivariate probit as a model kind."""
