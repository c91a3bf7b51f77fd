"""Timing things fairly on a device that drifts. It knows nothing of models or Vulkan."""
