"""Timings of bayesd, each as a ratio to a peer in the same run."""
