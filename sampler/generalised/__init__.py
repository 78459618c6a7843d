"""Generalised linear models with group terms."""
