"""What a stored run shows: statistics, comparisons, and findings in words."""
