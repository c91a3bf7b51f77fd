"""How near healthy Winograd convolutions come to the judge's bound, on the host's GPU.

    python -m benchmarks.winograd_error [MODEL...]

Every convolution that can use Winograd does, as a tuning may choose. Each line has the worst ratio
of an error to its bound, for the outputs and for any one layer; over 1 would be `wrong`. Then the
same for outputs that are 0.5 too high. MODEL.npz, beside a model, is one more input for it.
"""

import sys
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from backend.gpu import ANY_GPU
from backend.onnx_import import Model, load_model
from backend.planning.planner import make_plan
from backend.planning.readouts import exposing
from backend.recipe import Recipe
from backend.runner.client import Runner
from backend.runner.local import start_local
from harness.accuracy import Reference
from harness.accuracy.cpu import Arrays
from harness.layers.stages import CpuGraph, tensors_of
from harness.models import builtin_path, model_inputs, resolve_model
from harness.session.shared_runner import computes_in_half
from harness.workflows.diagnose.cases import preferring
from tests.harness.accuracy.judged_models import awkward_convolutions, vgg

LARGE = 100  # beside such outputs, 0.5 is ordinary rounding


def subjects(folder: Path) -> Iterator[tuple[str, Model, Arrays]]:
    paths = [resolve_model(name) for name in sys.argv[1:]]
    if not paths:
        for name, (chain, inputs) in awkward_convolutions().items():
            yield name, chain.load(folder), inputs
        vgg().load(folder)
        paths = [(folder / "chain.onnx").rename(folder / "vgg.onnx"), builtin_path("resnet18")]
    for path in paths:
        model = load_model(path)
        noise = model_inputs(model, None)
        yield f"{model.name}, noise", model, noise
        yield f"{model.name}, flat", model, {n: np.full_like(x, 0.7) for n, x in noise.items()}
        if (given := path.with_suffix(".npz")).exists():
            yield f"{model.name}, {given.name}", model, model_inputs(model, given)


def measure(runner: Runner, name: str, model: Model, inputs: Arrays) -> bool:
    reference, cpu, healthy = Reference(model, inputs), CpuGraph(model, inputs), True
    relaxed = Recipe(ANY_GPU, "mediump", emulated=not computes_in_half(runner, "mediump"))
    for variant in (
        Recipe(ANY_GPU, "fp32"),
        Recipe(ANY_GPU, "highp"),
        relaxed,
        Recipe(ANY_GPU, "f16"),
    ):
        recipe = preferring(["winograd"], model, replace(variant, gpu=runner.probe()))
        plan = make_plan(model, recipe)
        stages = [stage for stage in cpu.stages(plan) if "winograd" in stage.kernel]
        loaded = runner.load(exposing(plan, tensors_of(stages)), inputs)
        tensors = {**loaded.run(1).outputs[0], **inputs}
        loaded.unload()
        layers = [
            cpu.expect_stage(stage, tensors)
            .compare(stage.output, tensors[stage.output], variant.half_storage)
            .ratio
            for stage in stages
        ]
        outputs = reference.judge(tensors, variant.precision).bound_ratio
        high = {output: tensors[output] + 0.5 for output in reference.outputs}
        offset = reference.judge(high, variant.precision).bound_ratio
        print(
            f"{name:44} {'emulated' if variant.emulated else variant.precision:8} outputs "
            f"{outputs:.2f}  {len(layers):2} layers {max(layers):.2f}  offset {offset:.3g}",
            flush=True,
        )
        small = all(np.abs(it).max() < LARGE for it in reference.outputs.values())
        healthy &= all(ratio <= 1 for ratio in (outputs, *layers)) and (offset > 1 or not small)
    return healthy


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, start_local() as runner:
        print(runner.probe().name)
        sys.exit(sum(not measure(runner, *subject) for subject in subjects(Path(folder))) > 0)


if __name__ == "__main__":
    main()
