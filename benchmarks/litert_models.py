"""Do published .tflite files give LiteRT's own answers on our backend?

    pip install ai-edge-litert
    python -m benchmarks.litert_models FILE_OR_FOLDER... [--image FILE] [--mediapipe PYTHON]

Each runs on the host in fp32, on --image or a seeded one. The error is that of its worst output,
max|ours - LiteRT's| / max|LiteRT's|. A float file must be within 1e-4.

A quantized file has no one answer, so the yardstick is how far LiteRT's own kernels differ on it:
its plain ones, its optimized ones and XNNPACK. A dynamic-range file is compared as LiteRT would run
it with float weights, since we do not round its activations.

LiteRT lacks most of MediaPipe's custom operators. --mediapipe names a Python that has the
mediapipe package, whose copy of the interpreter then gives the answers of such files.
"""

import argparse
import subprocess
import sys
import tempfile
from itertools import combinations
from pathlib import Path
from statistics import mode

import numpy as np
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from PIL import Image

import harness
from backend.errors import InputError
from backend.tflite.reader import read_graph
from harness.accuracy.metrics import max_rel_error

Arrays = dict[str, np.ndarray]
FLOAT_LIMIT = 1e-4
KERNELS = (
    OpResolverType.BUILTIN,
    OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES,
    OpResolverType.BUILTIN_REF,
)


def make_input(shape: tuple[int, ...], dtype: np.dtype, photo: Path | None) -> np.ndarray:
    """Without a photo, an image gets broad areas of colour. Floats are 255ths, from 0 to 1."""
    chance = np.random.default_rng(0)
    pixels = chance.integers(0, 256, shape, np.uint8)
    if len(shape) == 4 and shape[3] == 3:
        coarse = Image.fromarray(chance.integers(0, 256, (12, 12, 3), np.uint8))
        image = Image.open(photo).convert("RGB") if photo else coarse
        pixels[:] = image.resize((shape[2], shape[1]), Image.Resampling.BICUBIC)
    if dtype.kind == "f":
        return (pixels / 255).astype(dtype)
    return (pixels.astype(int) - 128 * (dtype == np.int8)).astype(dtype)


def interpret(
    content: bytes, inputs: list[np.ndarray], kernels: OpResolverType
) -> list[np.ndarray]:
    interpreter = Interpreter(model_content=content, experimental_op_resolver_type=kernels)
    for port, array in zip(interpreter.get_input_details(), inputs, strict=True):
        interpreter.resize_tensor_input(port["index"], array.shape)
    interpreter.allocate_tensors()
    for port, array in zip(interpreter.get_input_details(), inputs, strict=True):
        interpreter.set_tensor(port["index"], array)
    interpreter.invoke()
    return [interpreter.get_tensor(port["index"]) for port in interpreter.get_output_details()]


def through_mediapipe(python: str, path: Path, image: np.ndarray, count: int) -> list[np.ndarray]:
    with tempfile.TemporaryDirectory() as folder:
        arrays = Path(folder) / "arrays.npz"
        np.savez(arrays, image=np.round(image[0] * 255).astype(np.uint8))
        script = Path(__file__).with_name("mediapipe_answer.py")
        command = [python, "-I", *map(str, (script, path.absolute(), arrays, count))]
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode:
            raise RuntimeError(done.stderr.strip().rpartition("\n")[2])
        return list(np.load(arrays).values())


def with_float_weights(content: bytes) -> bytes:
    import flatbuffers
    from ai_edge_litert import schema_py_generated as schema

    model = schema.ModelT.InitFromPackedBuf(content, 0)
    for tensor in model.subgraphs[0].tensors:
        buffer, found = model.buffers[tensor.buffer], tensor.quantization
        if tensor.type == schema.TensorType.INT8 and buffer.data is not None:
            shape = [-1 if a == found.quantizedDimension else 1 for a in range(len(tensor.shape))]
            values = buffer.data.view(np.int8).reshape(tensor.shape) * found.scale.reshape(shape)
            buffer.data = values.astype(np.float32).ravel().view(np.uint8)
            tensor.type, tensor.quantization = schema.TensorType.FLOAT32, None
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output())


def distance(ours: list[np.ndarray], theirs: list[np.ndarray]) -> float:
    pairs = zip(ours, theirs, strict=True)
    return max(max_rel_error(a.ravel().astype(float), b.ravel().astype(float)) for a, b in pairs)


def run_ours(path: Path, inputs: Arrays, folder: Path) -> tuple[str, Arrays]:
    np.savez(folder / "input.npz", allow_pickle=False, **inputs)
    places = {"input": folder / "input.npz", "results": folder, "save_outputs": folder / "outputs"}
    row = harness.run(path, device="host", precision="fp32", quick=True, **places).iloc[0]
    return row["status"], dict(np.load(row["outputs"]))


def agrees(path: Path, photo: Path | None, mediapipe: str | None, folder: Path) -> bool:
    content = path.read_bytes()
    graph = read_graph(content, 0)
    inputs = {
        name: make_input(tuple(map(abs, tensor.shape)), tensor.dtype, photo)
        for name, tensor in graph.inputs.items()
    }
    status, outputs = run_ours(path, inputs, folder)
    ours, arrays = [outputs[name] for name in graph.outputs], list(inputs.values())
    quantized = [t for call in graph.calls for t in call.inputs if t.quantization]
    kind, spread, limit = "float", "", FLOAT_LIMIT
    if any(tensor.data is None for tensor in quantized):
        answers = [interpret(content, arrays, kernels) for kernels in KERNELS]
        error = min(distance(ours, answer) for answer in answers)
        own = max(distance(*pair) for pair in combinations(answers, 2))
        kind, spread, limit = (
            mode(tensor.type for tensor in quantized),
            f"{own:.1e}",
            max(own, limit),
        )
    elif quantized:
        plain = interpret(with_float_weights(content), arrays, KERNELS[0])
        error, own = distance(ours, plain), distance(interpret(content, arrays, KERNELS[0]), plain)
        kind, spread = "dynamic range", f"{own:.1e}"
    elif mediapipe and any(call.op == "TransformLandmarks" for call in graph.calls):
        error = distance(ours, through_mediapipe(mediapipe, path, arrays[0], len(ours)))
    else:
        usual = interpret(content, arrays, KERNELS[0])
        error = distance(ours, usual)
        if all(call.op.isupper() for call in graph.calls):  # only XNNPACK has a custom operator
            spread = f"{distance(interpret(content, arrays, KERNELS[1]), usual):.1e}"
    print(f"| {path.stem} | {kind} | {status} | {error:.1e} | {spread} |", flush=True)
    return status == "ok" and error <= limit


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("paths", type=Path, nargs="+", metavar="FILE_OR_FOLDER")
    parser.add_argument("--image", type=Path, metavar="FILE")
    parser.add_argument("--mediapipe", metavar="PYTHON")
    options = parser.parse_args()
    files = [f for path in options.paths for f in sorted(path.rglob("*.tflite")) or [path]]
    print("| file | kind | status | error | LiteRT against itself |")
    failed = []
    for path in files:
        with tempfile.TemporaryDirectory() as folder:
            try:
                failed += (
                    []
                    if agrees(path, options.image, options.mediapipe, Path(folder))
                    else [path.name]
                )
            except (InputError, RuntimeError) as error:
                failed.append(f"{path.name} ({error})")
    sys.exit(f"These fall short: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
