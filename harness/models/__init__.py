"""The models to benchmark, built in or the user's own, and their inputs."""

from harness.models.catalog import BUILTIN, builtin_path, each_model, is_builtin, resolve_model
from harness.models.conversion import converted_from, weights_apart
from harness.models.inputs import model_inputs, npz_shapes

__all__ = [
    "BUILTIN",
    "builtin_path",
    "converted_from",
    "each_model",
    "is_builtin",
    "model_inputs",
    "npz_shapes",
    "resolve_model",
    "weights_apart",
]
