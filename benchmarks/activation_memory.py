"""Activation memory over the largest set of tensors that are alive at once. It needs no device.

    python -m benchmarks.activation_memory [MODEL...] [--profile pixel10]

A MODEL is what `benchmarks.peers` takes. Weights, and the buffers through which the CPU writes and
reads, count on neither side. Padding counts only against us.
"""

import argparse
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from backend.ir.tensor import Tensor
from backend.onnx_import import load_model
from backend.plan import Buffer, Image, Plan
from backend.planning.lowering import lower
from backend.planning.planner import plan_steps
from backend.recipe import Recipe
from benchmarks.peer_models import model_path
from device_profiles import load_profile
from harness.devices.matching import rehearsal_gpu

MODELS = ("mobilenet_v2", "mobilenet_v3_small", "efficientnet_b0", "minilm", "resnet18", "unet")
VALUE_BYTES = 4


def held_bytes(plan: Plan) -> int:
    images = sum(r.width * r.height for r in plan.resources if isinstance(r, Image))
    # On the device, with no first content.
    buffers = (r for r in plan.resources if isinstance(r, Buffer) and r == Buffer(r.size))
    return 4 * VALUE_BYTES * images + sum(buffer.size for buffer in buffers)


def alive_bytes(work: Sequence[tuple[Sequence[Tensor], Tensor | None]]) -> int:
    """`work` is what is read and written, in running order."""
    last_read = {tensor.name: index for index, (read, _) in enumerate(work) for tensor in read}
    alive = Counter[int]()
    for index, (_, made) in enumerate(work):
        if made:
            life = range(index, last_read.get(made.name, index) + 1)
            alive.update(dict.fromkeys(life, VALUE_BYTES * made.size))
    return max(alive.values())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=MODELS, metavar="MODEL")
    parser.add_argument("--profile", default="pixel10")
    options = parser.parse_args()
    profile = load_profile(options.profile)
    buffers = Recipe(rehearsal_gpu(profile, None), lanes=profile.lanes)
    recipes = buffers, replace(buffers, storage="texture", tiling="optimal")
    print("| model | alive, MiB | buffers | textures | alive without Winograd's scratch, MiB |")
    print("|---|---|---|---|---|")
    for name in options.models:
        graph = load_model(model_path(name)).fused_graph
        steps = [lower(graph, recipe) for recipe in recipes]
        alive = alive_bytes([(step.layer.inputs, step.layer.output) for step in steps[0]])
        held = (held_bytes(plan_steps(s, r)) for s, r in zip(steps, recipes, strict=True))
        inputs: list[tuple[Sequence[Tensor], Tensor]] = [((), tensor) for tensor in graph.inputs]
        own = alive_bytes(inputs + [(op.inputs, op.output) for op in graph.ops])
        ratios = " | ".join(f"{size / alive:.2f}" for size in held)
        print(f"| {name} | {alive / 2**20:.1f} | {ratios} | {own / 2**20:.1f} |", flush=True)


if __name__ == "__main__":
    main()
