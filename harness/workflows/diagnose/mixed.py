"""Mixed precision: a few layers in fp32, so that the rest can run in half within a budget."""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence

import numpy as np
import onnx
from onnx import helper

from backend.recipe import Recipe
from harness.accuracy.cpu import Arrays, run_on_cpu
from harness.layers.stages import CpuGraph, Stage
from harness.workflows.diagnose.locating import Reading
from harness.workflows.diagnose.workarounds import Change, Works, changed, keep_precise


def find_mixed_precision(
    recipe: Recipe,
    cpu: CpuGraph,
    readings: Sequence[Reading],
    works: Works,
    read_layers: Callable[[Recipe], Sequence[Reading]],
) -> list[Change] | None:
    """Layers that leave half's range are kept first, and then the fewest of the most harmful."""

    def keeping(stages: Sequence[Stage]) -> Recipe:
        return changed(recipe, [keep_precise(stages)])

    kept = [r.stage for r in readings if r.stage.may_overflow]
    if kept:
        if works(keeping(kept)):
            return [keep_precise(kept)]
        readings = read_layers(keeping(kept))  # the overflow hid the later layers' errors
    precise = keeping(kept).precise
    others = [r for r in readings if r.stage.nodes and precise.isdisjoint(r.stage.nodes)]
    harm = dict(zip((r.stage for r in others), _harm(cpu, others), strict=True))
    ranked = sorted(harm, key=lambda stage: -harm[stage])
    choices = [kept + ranked[: count + 1] for count in range(len(ranked))]
    fewest = bisect_left(choices, True, key=lambda stages: works(keeping(stages)))
    return [keep_precise(choices[fewest])] if fewest < len(choices) else None


def _harm(cpu: CpuGraph, readings: Sequence[Reading]) -> list[float]:
    """What each layer's own error, as the device made it, does to the outputs on the CPU."""
    proto = onnx.ModelProto()
    proto.CopyFrom(cpu.proto)
    graph = proto.graph
    del graph.node[:]
    errors = {r.stage.output: r.own for r in readings if r.own.expected.dtype.kind == "f"}
    for node in cpu.proto.graph.node:
        graph.node.append(node)
        copy = graph.node[-1]
        for index, name in enumerate(node.output):
            if name in errors:
                exact = copy.output[index] = f"vkbench/exact/{name}"
                graph.node.append(helper.make_node("Add", [exact, _input(name)], [name]))
                kind = helper.np_dtype_to_tensor_dtype(errors[name].expected.dtype)
                graph.input.append(helper.make_tensor_value_info(_input(name), kind, None))
    calm = {_input(name): np.zeros((), own.expected.dtype) for name, own in errors.items()}

    def feeds() -> Iterator[Arrays]:
        yield {**cpu.inputs, **calm}
        for reading in readings:
            own, name = reading.own, reading.stage.output
            feed = {**cpu.inputs, **calm}
            if name in errors:
                with np.errstate(invalid="ignore"):
                    error = np.nan_to_num(own.actual - own.expected, posinf=0, neginf=0)
                feed[_input(name)] = np.asarray(error, own.expected.dtype)
            yield feed

    results = run_on_cpu(graph.name, proto, feeds(), cpu.weights)
    right = {name: value.astype(float) for name, value in next(results).items() if value.size}
    return [
        max(np.abs(result[name] - it).max() / (np.abs(it).max() or 1) for name, it in right.items())
        for result in results
    ]


def _input(tensor: str) -> str:
    return f"vkbench/error/{tensor}"
