"""The HTTP API, the report and pages, and the command line."""

VERSION = "0.2.0"
