"""Results over time: series, the changes in them, and the pages that show them."""
