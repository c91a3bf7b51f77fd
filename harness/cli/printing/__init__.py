"""What each workflow found, for people and as JSON."""
