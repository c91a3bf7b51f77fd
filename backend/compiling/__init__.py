"""From GLSL sources to SPIR-V."""
