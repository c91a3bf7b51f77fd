"""Arrays by name: a model's inputs, its outputs, or its inner tensors."""

import hashlib
from collections.abc import Mapping

import numpy as np


def arrays_hash(arrays: Mapping[str, np.ndarray]) -> str:
    digest = hashlib.sha256()
    for name, array in sorted(arrays.items()):
        digest.update(f"{name} {array.dtype} {array.shape}".encode())
        digest.update(array.tobytes())
    return digest.hexdigest()
