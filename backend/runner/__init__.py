"""The C program that replays plans, its build, and its Python client."""
