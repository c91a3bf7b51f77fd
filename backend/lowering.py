"""Turn a graph into the layers of one variant."""

from dataclasses import dataclass, replace

from backend.graph import Graph
from backend.layer import Layer, Target, fit_grid
from backend.tensor import Tensor
from backend.variant import Variant


@dataclass(frozen=True)
class Step:
    layer: Layer
    nodes: tuple[str, ...]  # the model's nodes that it computes, or the input or output it moves
    port: Tensor | None = None  # that input or output


def lower(graph: Graph, variant: Variant, target: Target) -> list[Step]:
    """The steps in running order. A view is replaced by the tensor whose memory it shares."""
    steps = [
        Step(_transfer("pack", tensor, target), (tensor.name,), tensor) for tensor in graph.inputs
    ]
    views: dict[str, str] = {}

    def stored(tensor: Tensor) -> Tensor:
        return Tensor(views[tensor.name], tensor.shape) if tensor.name in views else tensor

    for op in graph.ops:
        layer = op.lower(variant, target)
        if layer is None:
            views[op.output.name] = stored(op.inputs[0]).name
        else:
            steps.append(Step(replace(layer, inputs=tuple(map(stored, layer.inputs))), op.nodes))
    for name, tensor in graph.outputs.items():
        layer = _transfer("unpack", stored(tensor), target)
        steps.append(Step(layer, (name,), Tensor(name, tensor.shape)))
    return steps


def _transfer(kernel: str, tensor: Tensor, target: Target) -> Layer:
    """The layer that converts between the model's own type and layout and ours."""
    grid = fit_grid(tensor.layout.pixels, tensor.layout.slices, target)
    if kernel == "pack":
        return Layer(kernel, grid, (), tensor)
    return Layer(kernel, grid, (tensor,), None)
