"""What follows from a probit's draws: probabilities, components, clusters, reach and checks."""
