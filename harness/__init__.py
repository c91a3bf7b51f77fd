"""Benchmark models on phones and on the host."""
