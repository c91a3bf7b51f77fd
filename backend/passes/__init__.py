"""Rewrites of a graph of ops that leave its result as it is."""
