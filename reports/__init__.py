"""Stored results, statistics, charts and reports."""
