"""Arrays in, arrays out: kernels, chains, diagnostics and prediction maths."""
