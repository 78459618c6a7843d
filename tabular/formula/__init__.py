"""Formulas: untrusted text in, a design matrix out. No part of the text is ever executed."""
