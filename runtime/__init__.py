"""What the API and the workers share: settings, logs, and the loading of stored jobs."""
