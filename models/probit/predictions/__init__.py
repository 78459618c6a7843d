"""What a probit says about new rows."""
