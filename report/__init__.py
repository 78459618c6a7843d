"""The report's page and its drawing. It knows charts, and no model."""
