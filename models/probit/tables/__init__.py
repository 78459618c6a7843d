"""The tables that only a probit has."""
