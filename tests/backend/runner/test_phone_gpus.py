"""Networks are right within the limits and memory types of each phone GPU.

FULL_MODELS=1 runs the built-in models in place of one small network. That takes minutes.
"""

import os

import pytest

from backend.gpu import ANY_GPU, FLOAT16
from backend.recipe import Recipe
from harness.models import BUILTIN, resolve_model
from tests.backend.runner.networks import judged
from tests.strict_driver import GPUS

MODELS = list(BUILTIN) if os.environ.get("FULL_MODELS") else ["small"]
VARIANTS = [
    Recipe(ANY_GPU, "fp32", "texture", 32, "optimal", robust=True),
    Recipe(ANY_GPU, "mediump", "texture", 64, "optimal"),
    Recipe(ANY_GPU, "highp", "buffer", 128),
    Recipe(ANY_GPU, "f16", "buffer", 64),
]


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("gpu", GPUS)
def test_right_and_silent_under_validation(start, log, small_network, gpu, model):
    path = small_network if model == "small" else resolve_model(model)
    with start(gpu, honour_mediump=gpu == "mali") as runner:
        for variant in VARIANTS:
            if variant.precision != "f16" or FLOAT16 in runner.probe().features:
                accuracy = judged(runner, path, variant)
                print(f"{gpu} {model} {variant.precision}: {accuracy.max_rel_error:.1e}")
                assert accuracy.status == "ok", (variant, accuracy.reason)
    assert log.read_text() == ""
