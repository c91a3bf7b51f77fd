"""What quantizing gains: the GPU memory of weights, and the speed of int8.

    python -m benchmarks.quantized memory FILE...
    python -m benchmarks.quantized speed resnet50@512

`memory` plans each file for a Pixel 10, and fails if its weights take over 1.2 times their size
in the file. `speed` quantizes a model of benchmarks.peers with onnxruntime, and times it on this
computer's GPU beside the float model. It fails if int8 is under 1.5 times as fast as either fp32.
"""

import argparse
import sys
import tempfile
from math import prod
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper

from backend.onnx_import import Model, load_model
from backend.plan import Buffer
from backend.planning.planner import make_plan
from backend.recipe import Recipe
from backend.runner.local import start_local
from benchmarks.peer_models import model_path
from device_profiles import load_profile
from harness.accuracy.metrics import snr_db
from harness.accuracy.reference import Reference
from harness.devices.matching import rehearsal_gpu

MOST_MEMORY, LEAST_GAIN = 1.2, 1.5
ROUNDS, ROUND_S, WORKGROUP = 6, 0.2, 128


def bytes_in_file(path: Path) -> int:
    """Of its initializers, without their names."""

    def bits(kind: int) -> int:
        packed = kind in (TensorProto.INT4, TensorProto.UINT4)
        return 4 if packed else 8 * helper.tensor_dtype_to_np_dtype(kind).itemsize

    tensors = onnx.load(path, load_external_data=False).graph.initializer
    return sum(prod(tensor.dims) * bits(tensor.data_type) for tensor in tensors) // 8


def show_memory(paths: list[Path]) -> bool:
    """A file's input shapes come from the .npz beside it."""
    gpu, worst = rehearsal_gpu(load_profile("pixel10"), None), 0.0
    print("| model | in the file, MB | fp32 | mediump | int8 |\n|---|---|---|---|---|")
    for path in paths:
        shapes = {name: array.shape for name, array in np.load(path.with_suffix(".npz")).items()}
        model, filed, ratios = load_model(path, shapes), bytes_in_file(path), []
        for precision in ("fp32", "mediump", *["int8"] * model.has_integer_layers):
            buffers = make_plan(model, Recipe(gpu, precision)).resources
            filled = (b.size for b in buffers if isinstance(b, Buffer) and b.content is not None)
            ratios.append(sum(filled) / filed)
        worst = max(worst, *ratios)
        print(f"| {path.stem} | {filed / 1e6:.1f} |", *(f"{ratio:.2f} |" for ratio in ratios))
    return worst <= MOST_MEMORY


def quantized_model(model: Model, inputs: dict[str, np.ndarray]) -> Model:
    """In QDQ form, with int8 activations and a scale for each output channel."""
    from onnxruntime import quantization

    feeds = iter([inputs])

    class Calibration(quantization.CalibrationDataReader):
        def get_next(self) -> dict[str, np.ndarray] | None:
            return next(feeds, None)

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"{model.name}_qdq.onnx")
        quantization.quantize_static(model.proto, path, Calibration(), per_channel=True)
        return load_model(path)


def show_speed(name: str) -> bool:
    floats, rng = load_model(model_path(name)), np.random.default_rng(0)
    inputs = {port.name: rng.standard_normal(port.shape, np.float32) for port in floats.inputs}
    codes = quantized_model(floats, inputs)
    entrants = [(floats, "fp32"), (floats, "f16"), (codes, "fp32"), (codes, "f16"), (codes, "int8")]
    with start_local() as runner:
        gpu = runner.probe()
        print(gpu.name, gpu.driver, " ".join(gpu.features))
        plans = [make_plan(m, Recipe(gpu, p, workgroup=WORKGROUP)) for m, p in entrants]
        loaded = [runner.load(plan, inputs) for plan in plans]
        rounds = [[one.run(1000, seconds=ROUND_S) for one in loaded] for _ in range(ROUNDS)]
    ms = np.median([[np.median(runs.wall_ms) for runs in turn] for turn in rounds], 0)
    print(
        "| model | precision | ms | over int8's | SNR against the CPU, dB |\n|---|---|---|---|---|"
    )
    for (model, precision), time, runs in zip(entrants, ms, rounds[-1], strict=True):
        ((port, expected),) = Reference(model, inputs).outputs.items()
        snr = snr_db(runs.outputs[0][port], expected)
        print(f"| {model.name} | {precision} | {time:.2f} | {time / ms[-1]:.2f} | {snr:.0f} |")
    return min(ms[0], ms[2]) >= LEAST_GAIN * ms[-1]


def main() -> int:
    parser = argparse.ArgumentParser("python -m benchmarks.quantized", description=__doc__)
    parser.add_argument("what", choices=("memory", "speed"))
    parser.add_argument("models", nargs="+")
    options = parser.parse_args()
    if options.what == "memory":
        return int(not show_memory([*map(Path, options.models)]))
    return int(False in [show_speed(name) for name in options.models])


if __name__ == "__main__":
    sys.exit(main())
