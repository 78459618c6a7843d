"""Named data in, named tables out: reading files, model specs, formulas and results."""
