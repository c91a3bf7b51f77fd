"""The Vulkan inference engine: it turns an ONNX model into a plan that the runner replays."""
