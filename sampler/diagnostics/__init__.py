"""What draws shaped (chains, draws, parameters) say about themselves. Undefined results are NaN."""
