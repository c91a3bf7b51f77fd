"""From "wrong on this phone" to the layer, the pattern, a workaround and a reproducer."""
