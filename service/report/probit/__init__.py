"""What the report says and shows about a probit."""
