"""The report and its figures. The drawing process imports this package, so it imports nothing."""
