"""Writes the models and the store that benchmarks.commands uses.

python -m benchmarks.command_inputs FOLDER NAME...
"""

import sys
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper

NIGHTS, PHONES = 100, 5


def write_blocks(path: Path, blocks: int, width: int) -> None:
    """Residual blocks of five nodes. Four rows go through them, so the GPU has little to do."""
    random, nodes, weights = np.random.default_rng(0), [], []
    for block in range(blocks):
        x, w, b, product, biased, active, gated = (f"{name}{block}" for name in "xwbpqag")
        matrix = random.standard_normal((width, width), np.float32) / np.float32(width**0.5)
        weights.append(numpy_helper.from_array(matrix, w))
        weights.append(numpy_helper.from_array(random.standard_normal(width, np.float32), b))
        nodes += [
            helper.make_node("MatMul", [x, w], [product], product),
            helper.make_node("Add", [product, b], [biased], biased),
            helper.make_node("Tanh", [biased], [active], active),
            helper.make_node("Mul", [active, "x0"], [gated], gated),  # alive throughout
            helper.make_node("Add", [gated, x], [f"x{block + 1}"], f"sum{block}"),
        ]
    first, last = (
        helper.make_tensor_value_info(f"x{n}", onnx.TensorProto.FLOAT, (4, width))
        for n in (0, blocks)
    )
    graph = helper.make_graph(nodes, path.stem, [first], [last], weights)
    opsets = [helper.make_opsetid("", 17)]
    onnx.save(helper.make_model(graph, ir_version=8, opset_imports=opsets), path)


def write(path: Path) -> None:
    """`N-nodes.onnx`, `N-MB.onnx` or `nights`."""
    count, _, unit = path.stem.partition("-")
    if unit == "nodes":
        write_blocks(path, int(count) // 5, 16)
    elif unit == "MB":
        write_blocks(path, round(int(count) * 1e6 / (4 * 2048**2)), 2048)
    else:
        from benchmarks.history_cost import fill

        fill(path, PHONES, NIGHTS)


if __name__ == "__main__":
    for name in sys.argv[2:]:
        write(Path(sys.argv[1], name))
