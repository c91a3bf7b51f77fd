"""Finds the part of an ONNX graph that some of its tensors depend on."""

from collections.abc import Callable, Iterable, Sequence

import onnx

from backend.onnx_import.subgraphs import read_by


class Dependencies:
    def __init__(self, nodes: Sequence[onnx.NodeProto]) -> None:
        self._nodes = nodes
        self.makers = {name: at for at, node in enumerate(nodes) for name in node.output if name}

    def of(
        self, outputs: Iterable[str], is_given: Callable[[str], bool] = lambda _: False
    ) -> tuple[list[int], list[str]]:
        """The places of the nodes that make the outputs, in order, and the tensors they start from.

        Those are the tensors that are given, and any that no node makes. The cost grows with the
        part that is found, so a large graph can be cut into many small ones.
        """
        places, sources = set[int](), dict[str, None]()
        waiting = list(outputs)
        while waiting:
            name = waiting.pop()
            if name not in self.makers or is_given(name):
                sources[name] = None
            elif (at := self.makers[name]) not in places:
                places.add(at)
                waiting += read_by(self._nodes[at])
        return sorted(places), list(sources)
