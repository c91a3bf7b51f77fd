"""What can take a turn in a run."""
