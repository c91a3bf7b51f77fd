"""Settings and published limits for each phone and GPU family."""
