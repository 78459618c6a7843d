"""The one place that touches Numba's internals: decorators, their cache, and two types."""
