"""Linear regression as a model kind."""
