"""Refuses an ONNX model whose small file stands for more than can be loaded or stored."""

from contextlib import suppress
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

import onnx

from backend.errors import InputError
from backend.onnx_import.subgraphs import every_graph, subgraphs
from backend.user_files import LARGEST_MODEL, MOST_NODES


def check_structure(proto: onnx.ModelProto, folder: Path) -> None:
    """Before its functions are inlined, and its external weights loaded from the folder."""
    if _inlined_nodes(proto) > MOST_NODES:
        raise InputError(f"it has over {MOST_NODES:,} nodes, counting those of its functions")
    graphs = list(every_graph(proto.graph))
    if sum(_external_size(it, folder) for one in graphs for it in one.initializer) >= LARGEST_MODEL:
        raise InputError("its external weights must be under 2 GiB in all")
    for node in (node for graph in graphs for node in graph.node):
        for name in (node.name, *node.input, *node.output):
            if isinstance(name, bytes):  # as protobuf gives what it cannot decode
                raise InputError(f"the name {name!r} in it is not UTF-8 text")


def _inlined_nodes(proto: onnx.ModelProto) -> int:
    def calls(owner: onnx.GraphProto | onnx.FunctionProto) -> list[tuple[str, ...]]:
        inner = [call for node in owner.node for graph in subgraphs(node) for call in calls(graph)]
        return [*((node.domain, node.op_type, node.overload) for node in owner.node), *inner]

    bodies: dict[tuple[str, ...], list[tuple[str, ...]]] = {
        (function.domain, function.name, function.overload): calls(function)
        for function in proto.functions
    }
    sizes: dict[tuple[str, ...], int] = {}
    try:
        for key in TopologicalSorter(bodies).static_order():
            sizes[key] = sum(sizes[call] for call in bodies[key]) if key in bodies else 1
    except CycleError as error:
        raise InputError(f"its function {error.args[1][0][1]} calls itself") from None
    return sum(sizes.get(call, 1) for call in calls(proto.graph))


def _external_size(tensor: onnx.TensorProto, folder: Path) -> int:
    """The bytes that loading the tensor would read. A missing file is reported when it loads."""
    if tensor.data_location == tensor.EXTERNAL:
        place = onnx.external_data_helper.ExternalDataInfo(tensor)
        with suppress(OSError):
            return place.length or (folder / place.location).stat().st_size - (place.offset or 0)
    return 0
