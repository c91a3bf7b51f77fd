"""Results in and out: tables, other stores, and the JSON of benchmark trackers."""
