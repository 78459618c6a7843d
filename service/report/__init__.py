"""The report and its figures. Drawing processes import this package, so it imports nothing."""
