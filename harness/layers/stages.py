"""Cuts a model's own graph where the plan's layers end, so that each can be checked alone."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from math import prod

import numpy as np
import onnx
from onnx import helper, numpy_helper

from backend.ir.tensor import LARGEST_HALF
from backend.onnx_import import Model
from backend.onnx_import.pruning import Dependencies
from backend.plan import LayerInfo, Plan
from harness.accuracy.composite import DEQUANTIZE
from harness.accuracy.cpu import Arrays, run_on_cpu, runnable
from harness.accuracy.noisy_graph import HUGE
from harness.accuracy.survey import survey
from harness.layers.expectation import Expectation

# These kernels' partial sums can be this many times larger than anything that the model shows.
SUMMING, HEADROOM = ("conv", "depthwise", "matmul", "separable", "winograd"), 4
MOST_EXPOSED_VALUES = 1 << 25  # in one load: 128 MiB in fp32


@dataclass(frozen=True)
class Stage:
    """The layers that make one of the model's tensors from other stages' tensors."""

    layer: int  # the last of them, in Plan.layers
    kernel: str
    nodes: tuple[str, ...]  # none for the stage that brings an input in
    output: str
    sources: tuple[str, ...]
    peak: float  # the largest magnitude that it reads or computes on the CPU, masks apart

    @property
    def names(self) -> tuple[str, ...]:
        return self.nodes or (self.output,)

    @property
    def sums(self) -> bool:
        return self.kernel.split("_")[0] in SUMMING  # such as conv_int8

    @property
    def may_overflow(self) -> bool:
        return self.peak * (HEADROOM if self.sums else 1) > LARGEST_HALF


def kernel_of(layer: LayerInfo) -> str:
    """Winograd's transforms, and the product between them, count as one kernel."""
    return "winograd" if layer.kernel.startswith("winograd") else layer.kernel


def tensors_of(stages: Iterable[Stage]) -> set[str]:
    return {name for stage in stages for name in (stage.output, *stage.sources)}


class CpuGraph:
    """A model that the CPU runs in parts. Large `weights` are kept apart from its `proto`."""

    def __init__(self, model: Model, inputs: Arrays) -> None:
        self.proto, self.inputs, self.weights = runnable(model.skeleton), inputs, model.weights
        self.proto.graph.name = model.name
        self.facts = survey(model.name, self.proto, inputs, model.weights)
        self.cleared: set[object] = set()  # stages that were found right on certain values
        graph = self.proto.graph
        self._dependencies = Dependencies(graph.node)
        self._weights = {tensor.name: tensor for tensor in graph.initializer}
        # Operands worked out from shapes become weights, or a cut would reach back for a shape.
        made = self._dependencies.makers
        fixed = [n for n, facts in self.facts.items() if not facts.varies and n in made]
        fixed = [name for name in fixed if graph.node[made[name]].op_type != DEQUANTIZE]
        for name, value in self.values(fixed).items():
            self._weights[name] = numpy_helper.from_array(value, name)

    def values(self, names: Collection[str]) -> Arrays:
        """These tensors, as the whole model computes them."""
        if not names:
            return {}
        exposed = onnx.ModelProto()
        exposed.CopyFrom(self.proto)
        del exposed.graph.output[:]
        exposed.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
        (values,) = run_on_cpu(exposed.graph.name, exposed, [self.inputs], self.weights)
        return values

    def stages(self, plan: Plan) -> list[Stage]:
        stages: list[Stage] = []
        known = set(self.inputs)
        done: set[str] = set()
        unnamed: list[str] = []
        readable = {it.name for it in plan.readouts} | {it.name for it in plan.outputs}
        readable.intersection_update(self.facts)
        for index, layer in enumerate(plan.layers):
            output = layer.output
            if output is None or output in done or output not in readable:
                unnamed += layer.nodes
                continue
            nodes, sources, weights = self._walk([output], known)
            made = [name for node in nodes for name in node.output]
            floats = (self.facts.get(name) for name in (*sources, *made, *weights))
            peaks = (f.peak for f in floats if f and f.dtype.kind == "f")
            peak = max((peak for peak in peaks if peak < HUGE), default=0)
            earlier = [node.name for node in nodes if node.name in unnamed]
            names = () if output in self.inputs else tuple(dict.fromkeys([*earlier, *layer.nodes]))
            stages.append(Stage(index, kernel_of(layer), names, output, tuple(sources), peak))
            known.add(output)
            done.add(output)
        return stages

    def batches(self, stages: Sequence[Stage]) -> Iterator[list[Stage]]:
        """As many at a time as one load may expose."""
        batch, values = list[Stage](), 0
        for stage in stages:
            size = prod(self.facts[stage.output].shape)
            if batch and values + size > MOST_EXPOSED_VALUES:
                yield batch
                batch, values = [], 0
            batch.append(stage)
            values += size
        if batch:
            yield batch

    def cut(self, outputs: Sequence[str], known: Collection[str]) -> onnx.ModelProto:
        """The part of the model that makes `outputs` from the `known` tensors nearest to them."""
        nodes, sources, weights = self._walk(outputs, known)
        graph = helper.make_graph(
            nodes,
            self.proto.graph.name,
            [self._port(name) for name in sources],
            [self._port(name) for name in outputs],
            [self._weights[name] for name in weights],
        )
        return helper.make_model(
            graph, ir_version=max(self.proto.ir_version, 4), opset_imports=self.proto.opset_import
        )

    def expect(self, proto: onnx.ModelProto, tensors: Arrays) -> Expectation:
        """What a cut makes of these tensors, which may have come from the device."""
        names = (tensor.name for tensor in proto.graph.initializer)
        weights = {name: self.weights[name] for name in names if name in self.weights}
        return Expectation(proto, self.facts, self.feed(proto, tensors), weights)

    def expect_stage(self, stage: Stage, tensors: Arrays) -> Expectation:
        """What a stage should make of the device's own values of its sources."""
        given = {**self.inputs, **tensors} if stage.nodes else self.inputs
        return self.expect(self.cut([stage.output], stage.sources), given)

    def is_ruined(self, name: str, value: np.ndarray) -> bool:
        """Whether a device's value is not finite, though the CPU's is."""
        return bool(np.isfinite(self.facts[name].peak) and not np.isfinite(value).all())

    def feed(self, proto: onnx.ModelProto, tensors: Arrays) -> dict[str, np.ndarray]:
        facts = {port.name: self.facts[port.name] for port in proto.graph.input}
        return {
            name: np.asarray(tensors[name], fact.dtype).reshape(fact.shape)
            for name, fact in facts.items()
        }

    def _walk(
        self, outputs: Sequence[str], known: Collection[str]
    ) -> tuple[list[onnx.NodeProto], list[str], list[str]]:
        """The nodes, known tensors and weights that `outputs` depend on."""
        places, starts = self._dependencies.of(outputs, lambda n: n in known or n in self._weights)
        nodes = [self.proto.graph.node[at] for at in places]
        # A node that runs for one of its outputs makes its others too, known or not.
        made = {name for node in nodes for name in node.output}
        starts = [name for name in starts if name not in made]
        return nodes, [n for n in starts if n in known], [n for n in starts if n not in known]

    def _port(self, name: str) -> onnx.ValueInfoProto:
        facts = self.facts[name]
        return helper.make_tensor_value_info(
            name, helper.np_dtype_to_tensor_dtype(facts.dtype), facts.shape
        )
