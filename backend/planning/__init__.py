"""From a graph of ops and a recipe to a plan."""
