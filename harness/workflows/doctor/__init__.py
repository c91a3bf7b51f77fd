"""The checks of `bench doctor`."""
