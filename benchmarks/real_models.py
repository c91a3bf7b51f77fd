"""Do real models run as they are? Each goes through `bench run` on the host, once, with --quick.

    python -m benchmarks.export_models FOLDER
    python -m benchmarks.quantize_models FOLDER
    python -m benchmarks.real_models FOLDER [MODEL...]

It prints a table of errors. It exits 1 unless every variant is `ok`, and fp32 is within 1e-4 where
no activation is rounded to codes. The last column holds the rewritten model, by which the variants
are judged, against onnxruntime on the file itself. That answer must pass the judge too.
"""

import argparse
import json
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import asdict
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from backend.onnx_import import Model, load_model
from backend.onnx_import.refusals import TailError
from harness.accuracy import Accuracy, Reference
from harness.accuracy.cpu import onnxruntime
from harness.models.inputs import npz_tensors

FP32_LIMIT = 1e-4
PRECISIONS = ("fp32", "highp", "mediump", "int8")
TOKEN_SWEEP = [f"--shape=input_ids=1x{tokens}" for tokens in (16, 64, 128)]
ROUNDING = (
    *(
        f"quant/minilm_{form}"
        for form in ("quantized", "quantized_optimized", "optimized_quantized")
    ),
    *(f"quant/mobilenetv2_{form}" for form in ("qdq", "qoperator", "dynamic")),
)
MODELS = (
    "mobilenetv3_small_100.lamb_in1k",
    "yolo_style",
    "unet_style",
    "minilm",
    "dinov2_small",
    "whisper_tiny_encoder",
    "silero_vad",
    "ssdlite",
    *(f"quant/{name}" for name in ("minilm_int4", "minilm_optimized", "mobilenetv2_optimized")),
    *ROUNDING,
)


def load(folder: Path, name: str) -> tuple[Model, Sequence[str]]:
    """And where it is cut, if its refusal asks for that."""
    path, given = folder / f"{name}.onnx", npz_tensors(folder / f"{name}.npz")
    try:
        return load_model(path, given=given), ()
    except TailError as error:
        return load_model(path, outputs=error.outputs, given=given), error.outputs


def run(folder: Path, model: str, cut: Sequence[str]) -> list[dict[str, Any]]:
    # A sweep has generated inputs, whose mask pads the last quarter.
    inputs = TOKEN_SWEEP if model == "minilm" else [f"--input={folder / model}.npz"]
    command = [sys.executable, "-m", "harness", "run", f"{folder / model}.onnx", *inputs]
    command += ["--device=host", "--emulate-mediump", *(f"--outputs={name}" for name in cut)]
    command += ["--quick", "--json", f"--results={folder / 'results'}"]
    done = subprocess.run(command, stdout=subprocess.PIPE, check=False)
    return json.loads(done.stdout or "{}").get("results", [])


def as_saved(folder: Path, name: str, model: Model, cut: Sequence[str]) -> Accuracy:
    path, inputs = folder / f"{name}.onnx", dict(np.load(folder / f"{name}.npz"))
    options = onnxruntime.SessionOptions()
    # Without this, its 8-bit kernels saturate on x86 processors that lack VNNI.
    options.add_session_config_entry("session.x64quantprecision", "1")
    saved, names = onnx.load(path), [port.name for port in model.outputs]
    saved.graph.output.extend(onnx.ValueInfoProto(name=output) for output in cut)
    session = onnxruntime.InferenceSession(saved.SerializeToString(), options)
    outputs = dict(zip(names, session.run(names, inputs), strict=True))
    inputs = {port.name: inputs[port.name] for port in model.inputs}
    return Reference(model, inputs).judge(outputs, "int8" if name in ROUNDING else "fp32")


def passes(row: dict[str, Any], model: str) -> bool:
    is_exact = row["precision"] == "fp32" and model not in ROUNDING
    within = not is_exact or (row["max_rel_error"] or 0) <= FP32_LIMIT
    return row["status"] == "ok" and within


def cell(row: dict[str, Any] | None) -> str:
    if row is None:
        return ""
    error = "" if row["max_rel_error"] is None else f"{row['max_rel_error']:.1e}"
    return error if row["status"] == "ok" else f"{error} `{row['status']}`"


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("models", nargs="*", default=MODELS, help=f"of {', '.join(MODELS)}")
    options = parser.parse_args()
    print(f"| model | shape | {' | '.join(PRECISIONS)} | onnxruntime |")
    passed = True
    for model in options.models:
        loaded, cut = load(options.folder, model)
        rows, saved = run(options.folder, model, cut), as_saved(options.folder, model, loaded, cut)
        passed &= bool(rows) and all(passes(row, model) for row in rows) and saved.status == "ok"
        for shape, variants in groupby(rows, lambda row: row["shape"]):
            found = {row["precision"]: row for row in variants}
            cells = (*map(found.get, PRECISIONS), asdict(saved))
            print(f"| {model} | {shape} | {' | '.join(map(cell, cells))} |", flush=True)
    sys.exit(not passed)


if __name__ == "__main__":
    main()
