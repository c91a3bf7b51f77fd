"""A run's findings as tables, charts, Markdown and a page."""
