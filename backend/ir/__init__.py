"""The shapes of things that every later stage shares: tensors, layers and their choices."""
