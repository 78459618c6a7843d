"""One folder for each kind of model, and what they share."""
