"""The database: datasets, jobs and their transitions, draws, results and keys."""
