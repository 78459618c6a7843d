"""Files into frames, and formulas into design matrices."""
