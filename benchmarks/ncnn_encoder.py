"""The MiniLM-shaped encoder in ncnn's own attention layers, which its converter would choose.

ncnn looks tokens up on the CPU, so it is handed their embeddings and the expanded mask, untimed.
"""

from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper

from benchmarks.ncnn_model import INPUT, OUTPUT, RAW_FLOATS, SHAPE_HINT, NcnnLayer, save_layers
from benchmarks.peer_encoder import HEADS, LAYERS, NAME, WIDTH
from benchmarks.peer_process import Arrays

MASK = "mask"


def is_encoder(proto: onnx.ModelProto) -> bool:
    return proto.graph.name == NAME


def write_encoder(proto: onnx.ModelProto, stem: Path, hints: bool) -> None:
    """Writes STEM.param and STEM.bin, and the embedding tables as STEM.npz."""
    arrays = (numpy_helper.to_array(tensor) for tensor in proto.graph.initializer)
    weights = (array for array in arrays if array.size >= WIDTH)  # in the order of their use
    table, positions = next(weights), next(weights)[0]
    np.savez(stem.with_suffix(".npz"), table=table, positions=positions)
    layers = [NcnnLayer("Input", [], [INPUT]), NcnnLayer("Input", [], [MASK])]

    def add(
        kind: str, inputs: list[str], parameters: dict, data: bytes = b"", width: int = WIDTH
    ) -> str:
        hint = {SHAPE_HINT: [2, width, len(positions), 1]} if hints else {}
        layers.append(NcnnLayer(kind, inputs, [f"t{len(layers)}"], parameters | hint, data))
        return layers[-1].outputs[0]

    def normalize(x: str) -> str:
        data = next(weights).tobytes() + next(weights).tobytes()
        return add("LayerNorm", [x], {0: WIDTH, 1: 1e-12, 2: 1}, data)

    def linear(x: str) -> str:
        matrix, bias = next(weights), next(weights)
        parameters = {3: 1, 5: 1, 6: 1, 8: len(bias), 9: len(matrix), 10: 4}
        data = RAW_FLOATS + matrix.T.tobytes() + RAW_FLOATS + bias.tobytes()
        return add("Gemm", [x], parameters, data, len(bias))

    x = normalize(INPUT)
    for _ in range(LAYERS):
        parts = (RAW_FLOATS + next(weights).T.tobytes() + next(weights).tobytes() for _ in "qkvo")
        y = add(
            "MultiHeadAttention",
            [x, MASK],
            {0: WIDTH, 1: HEADS, 2: WIDTH**2, 5: 1},
            b"".join(parts),
        )
        x = normalize(add("BinaryOp", [y, x], {}))
        y = linear(add("GELU", [linear(x)], {}, width=4 * WIDTH))
        x = normalize(add("BinaryOp", [y, x], {}))
    save_layers(layers, {INPUT: INPUT, MASK: MASK, x: OUTPUT}, stem)


def encoder_inputs(stem: Path, inputs: Arrays) -> Arrays:
    (ids,), (mask,) = inputs["input_ids"], inputs["attention_mask"]
    with np.load(stem.with_suffix(".npz")) as tables:
        embedded = tables["table"][ids] + tables["positions"]
    # The usual mask of models in half, where the least float32 would be infinite.
    return {INPUT: embedded, MASK: np.tile(np.float32(-10_000 * (1 - mask)), (len(mask), 1))}
