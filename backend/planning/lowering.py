"""Turn a graph into the steps of one recipe, each with the precision that it needs.

In a half variant, a value that may leave half's range is *wide*, and stays in fp32: a mask's huge
constant, a tiny epsilon, a square, a power, a long sum, and what is made from those until an op
such as a softmax or a norm brings it back.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import IntEnum

import numpy as np

from backend.ir.layer import Layer, fit_grid
from backend.ir.tensor import LARGEST_HALF, PORT_TYPES, SMALLEST_HALF, Tensor, ceil_div, is_wide
from backend.ops.base import Op
from backend.ops.graph import Graph
from backend.recipe import INT8, Recipe


class Format(IntEnum):
    """How values are stored. The same numbers as in shaders/precision.glsl."""

    HALF = 1
    FLOAT = 2
    INT = 3
    BYTES = 4  # a quantized tensor's levels; see shaders/levels.glsl


DTYPES: dict[Format, np.dtype] = {
    Format.HALF: np.dtype("<f2"),
    Format.FLOAT: np.dtype("<f4"),
    Format.INT: np.dtype("<i4"),
    Format.BYTES: np.dtype("i1"),
}


@dataclass(frozen=True)
class Step:
    layer: Layer
    precision: str  # of its arithmetic: its nodes', or fp32 for wide values, or int
    formats: tuple[Format, ...]  # of its output, then of each input
    nodes: tuple[str, ...]  # the model's nodes that it computes, or the input or output it moves
    port: Tensor | None = None  # that input or output
    reads: tuple[str, ...] = ()  # the model's names for its inputs
    value: Tensor | None = None  # and its output, as the model knows it
    tuning_key: str | None = None
    readout: "Step | None" = None  # copies that value out, when a check asks for it


def weights_format(step: Step) -> Format:
    return Format.FLOAT if step.precision == "fp32" else Format.HALF


def convert(array: np.ndarray, kind: Format) -> np.ndarray:
    if kind is Format.INT:  # a constant past 32 bits stands for "no limit"
        array = np.clip(array.astype(np.int64), -(2**31), 2**31 - 1)
    with np.errstate(over="ignore"):  # past half's range it is infinite, and judged wrong
        return np.ascontiguousarray(array, DTYPES[kind])


def lower(graph: Graph, recipe: Recipe) -> list[Step]:
    """The steps in running order."""
    lowering = _Lowering(graph, recipe)
    for tensor in graph.inputs:
        lowering.add_input(tensor)
    for op in graph.ops:
        lowering.add_op(op)
    steps = [replace(step, readout=lowering.readout_step(step)) for step in lowering.steps]
    return steps + [lowering.output_step(name, tensor) for name, tensor in graph.outputs.items()]


def _float_precision(precision: str) -> str:
    return "fp32" if precision == INT8 else precision


def _exact_tensors(graph: Graph) -> set[str]:
    """Those that some op needs in fp32, and what they are made from, back to a reduction."""
    exact: set[str] = set()
    for op in reversed(graph.ops):
        exact.update(tensor.name for tensor in op.exact_inputs)
        if op.output.name in exact:
            exact.update(tensor.name for tensor in op.inputs if tensor.size <= op.output.size)
    return exact


def _has_wide_levels(tensor: Tensor) -> bool:
    levels = tensor.levels
    return levels is not None and not SMALLEST_HALF <= levels.scale <= LARGEST_HALF / 256


def _port_defines(tensor: Tensor) -> dict[str, int]:
    return {"SHORTS": 1} if tensor.dtype.name in ("int16", "uint16") else {}


class _Lowering:
    def __init__(self, graph: Graph, recipe: Recipe) -> None:
        self.steps: list[Step] = []
        self._graph, self._recipe = graph, recipe
        self._views: dict[str, str] = {}  # to the tensor whose memory each one shares
        self._makers: dict[str, int] = {}  # the step that stores each tensor
        self._wide: set[str] = set()
        self._exact = _exact_tensors(graph)

    def add_input(self, tensor: Tensor) -> None:
        grid = fit_grid(tensor.layout.pixels, tensor.layout.slices, self._recipe)
        kind = PORT_TYPES[tensor.dtype.name]
        layer = Layer(
            "pack", grid, (), tensor, _port_defines(tensor), (kind,), integer=not tensor.is_float
        )
        precision = self._precision_of(tensor, [tensor.name])
        self._add(replace(self._step(layer, (tensor.name,), precision, precision), port=tensor))

    def add_op(self, op: Op) -> None:
        known_as = self._graph.known_as
        for part in op.settle(self._recipe):
            named = part if part.nodes else op  # a part may be no node's whole work
            precision = self._precision_of(part.output, named.nodes)
            reads = tuple(known_as[t.name].name for t in named.inputs if t.name in known_as)
            layer = part.lower(self._recipe)
            if layer is None:
                self._add_view(self._stored(part.inputs[0]), part.output)
                continue
            layer = replace(layer, inputs=tuple(map(self._stored, layer.inputs)))
            wide = [self._is_wide(tensor) for tensor in layer.inputs]
            if part.output.is_float and (part.makes_wide(wide) or _has_wide_levels(part.output)):
                self._wide.add(part.output.name)
            computes = "fp32" if part.computes_wide(wide) else precision
            stores = "fp32" if part.output.name in self._wide else precision
            step = self._step(layer, named.nodes, computes, stores)
            self._add(replace(step, reads=reads, tuning_key=op.tuning_key))

    def output_step(self, name: str, tensor: Tensor) -> Step:
        source = self._stored(tensor)
        words = ceil_div(tensor.size * min(tensor.dtype.itemsize, 4), 4)
        layer = Layer(
            "unpack",
            fit_grid(words, 1, self._recipe),
            (source,),
            None,
            defines=_port_defines(tensor),
            constants=(PORT_TYPES[tensor.dtype.name],),
            integer=not tensor.is_float,
        )
        usual = _float_precision(self._recipe.precision)
        in_fp32 = source.value is not None or self._format_of(source, usual) is Format.FLOAT
        step = self._step(layer, (name,), "fp32" if in_fp32 else usual, usual)
        return replace(step, port=Tensor(name, tensor.shape, tensor.dtype), reads=(name,))

    def readout_step(self, step: Step) -> Step | None:
        """The value leaves in the type that it is stored in, or bytes as floats, losing nothing."""
        value, stored = step.value, step.layer.output
        if value is None or stored is None or value.name in self._graph.outputs:
            return None
        dtype = DTYPES[Format.FLOAT if step.formats[0] is Format.BYTES else step.formats[0]]
        return self.output_step(value.name, replace(value, name=stored.name, dtype=dtype))

    def _precision_of(self, made: Tensor, nodes: Sequence[str]) -> str:
        asked = _float_precision(self._recipe.precision_of(nodes))
        return "fp32" if made.name in self._exact else asked

    def _add(self, step: Step) -> None:
        assert step.layer.output is not None
        self._makers[step.layer.output.name] = len(self.steps)
        self.steps.append(replace(step, value=self._graph.known_as.get(step.layer.output.name)))

    def _add_view(self, source: Tensor, view: Tensor) -> None:
        self._views[view.name] = source.name
        maker = self._makers[source.name]
        if self.steps[maker].value is None:  # the model knows the value only in this shape
            self.steps[maker] = replace(
                self.steps[maker], value=self._graph.known_as.get(view.name)
            )

    def _step(self, layer: Layer, nodes: tuple[str, ...], computes: str, stores: str) -> Step:
        """`computes` and `stores` are the precisions of its arithmetic and of its output."""
        precision = "int" if layer.integer else computes
        formats = [self._format_of(layer.output, stores) if layer.output else Format.FLOAT]
        formats += [self._format_of(tensor, computes) for tensor in layer.inputs]
        step = Step(layer, precision, tuple(formats), nodes)
        if layer.weights is None or layer.weights.dtype.kind != "f":
            return step
        # At once, so that a half variant never holds all its weights in fp32 too.
        weights = convert(layer.weights, weights_format(step))
        return replace(step, layer=replace(layer, weights=weights))

    def _format_of(self, tensor: Tensor, precision: str) -> Format:
        """The format that an earlier step gave the tensor, or else the one for this precision."""
        if tensor.name in self._makers:
            return self.steps[self._makers[tensor.name]].formats[0]
        if not tensor.is_float:
            return Format.INT
        if tensor.levels and self._recipe.precision == INT8:
            return Format.BYTES
        return Format.FLOAT if precision == "fp32" else Format.HALF

    def _stored(self, tensor: Tensor) -> Tensor:
        """The tensor as its maker wrote it, but in its own shape."""
        name = self._views.get(tensor.name, tensor.name)
        made = self.steps[self._makers[name]].layer.output if name in self._makers else None
        return replace(tensor, name=name, levels=made.levels if made else None)

    def _is_wide(self, tensor: Tensor) -> bool:
        return tensor.name in self._wide if tensor.value is None else is_wide(tensor.value)
