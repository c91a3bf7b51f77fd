"""Plans kept between runs, which spares a warm run from packing the weights again."""

import hashlib
import json
import pickle
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import onnx

from backend.cache import cache_dir, cached_file, keep
from backend.compiling.shader_build import compiler_versions
from backend.compiling.shader_sources import read_sources
from backend.onnx_import import Model
from backend.plan import Plan
from backend.planning.planner import make_plan
from backend.recipe import Recipe


def cached_plan(model: Model, recipe: Recipe) -> Plan:
    """What make_plan gives."""
    name = _key(model, recipe)
    path = cache_dir() / "plans" / name
    if keep(path):
        with suppress(OSError, EOFError, pickle.UnpicklingError):  # cut short by a power cut
            # Pickle adds no risk: the same cache holds the runners that we execute.
            plan: Plan = pickle.loads(path.read_bytes())
            weights = plan.weights and cache_dir() / "weights" / plan.weights.name
            if weights is None or keep(weights):
                return replace(plan, weights=weights)
    plan = make_plan(model, recipe)
    with suppress(OSError):
        path.unlink()
    cached_file("plans", name, lambda draft: draft.write_bytes(pickle.dumps(plan)))
    return plan


def _key(model: Model, recipe: Recipe) -> str:
    """Everything that a plan depends on."""
    about = (
        model.sha256,
        [(port.name, port.shape) for port in model.inputs],
        asdict(replace(recipe, shaders=None)),
        compiler_versions(recipe.emulated),
        OWN_CODE,
    )
    digest = hashlib.sha256(json.dumps(about, sort_keys=True, default=sorted).encode())
    for name, source in read_sources(recipe.shaders).items():
        digest.update(f"{name} {len(source.text)} ".encode() + source.text)
    return digest.hexdigest()


def _own_code() -> str:
    """A hash of the backend's source, and the versions of the libraries that fold constants."""
    digest = hashlib.sha256(f"{np.__version__} {onnx.__version__}".encode())
    for path in sorted(Path(__file__).parents[1].rglob("*.py")):
        digest.update(path.read_bytes())
    return digest.hexdigest()


OWN_CODE = _own_code()  # at import, since the files may be edited while the process runs
