"""What every later stage works on: tensors and layers."""
