"""GLSL kernels (`*.comp`) and what they include (`*.glsl`)."""

from pathlib import Path

SOURCE_DIR = Path(__file__).parent
