"""The Celery app and its one task: claim a job, sample, checkpoint, finish."""
