"""From a model file to its first result, in a new process."""

import atexit
import shutil
from contextlib import ExitStack
from dataclasses import replace
from functools import partial

import numpy as np

from backend.cache import cache_dir
from backend.onnx_import import load_model
from backend.planning.plan_cache import cached_plan
from backend.recipe import Recipe
from backend.runner.local import start_local
from benchmarks.peer_entrants import Contest, Entrant
from benchmarks.peer_process import Infer, Job

# Ours, NVIDIA's, Mesa's, and where other drivers keep theirs.
CACHES = ("VKBENCH_CACHE", "__GL_SHADER_DISK_CACHE_PATH", "MESA_SHADER_CACHE_DIR", "XDG_CACHE_HOME")
SECONDS_TO_END = 5


def time_startup(contest: Contest, entrant: Entrant) -> None:
    """First with empty caches, then with what that run left in them. Imports are not timed."""
    job, folder, peer = contest.job(entrant), contest.new_folder(), entrant.peer
    if (runners := cache_dir() / "runners").exists():  # an installed package ships these
        shutil.copytree(runners, folder / "runners")
    ours = partial(_load_ours, entrant.variant(contest.gpu, contest.options.workgroup))
    load, module = (peer.load, peer.module) if peer else (ours, __name__)
    for state in ("cold", "warm"):
        process = contest.spawn(load, module, job, dict.fromkeys(CACHES, str(folder)))
        times, outputs = process.run(0)
        process.close(SECONDS_TO_END)
        entrant.answered(outputs)
        entrant.figures[f"{state}_ms"] = process.load_ms + float(times[0])


def _load_ours(variant: Recipe, job: Job) -> Infer:
    stack = ExitStack()
    atexit.register(stack.close)
    runner = stack.enter_context(start_local())
    model = load_model(job.path, {name: array.shape for name, array in job.inputs.items()})
    loaded = runner.load(cached_plan(model, replace(variant, gpu=runner.probe())), job.inputs)

    def infer() -> list[np.ndarray]:
        outputs = loaded.run(1).outputs[-1]
        return [outputs[port.name] for port in model.outputs]

    return infer
