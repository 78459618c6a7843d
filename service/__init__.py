"""The HTTP API, the report and pages, and the command line."""
