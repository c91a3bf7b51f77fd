"""Searching a device for each layer's fastest right kernel, and using what was found."""
