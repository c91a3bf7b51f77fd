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
import shlex
import subprocess
import sys
from dataclasses import asdict
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np

from backend.onnx_import import load_model
from harness.accuracy import Accuracy, Reference
from harness.accuracy.cpu import onnxruntime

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


def run(folder: Path, model: str) -> list[dict[str, Any]]:
    # A sweep has generated inputs, whose mask pads the last quarter.
    inputs = TOKEN_SWEEP if model == "minilm" else [f"--input={folder / model}.npz"]
    command = ["run", f"{folder / model}.onnx", *inputs]
    more = ["--device=host", "--emulate-mediump"]
    more += ["--quick", "--json", f"--results={folder / 'results'}"]
    bench = [sys.executable, "-m", "harness"]
    if model == "ssdlite":  # its refusal ends with the command that cuts off its tail
        refusal = subprocess.run([*bench, *command], capture_output=True, text=True, check=False)
        _, *command = shlex.split(refusal.stderr.splitlines()[-1])
    done = subprocess.run([*bench, *command, *more], stdout=subprocess.PIPE, check=False)
    return json.loads(done.stdout or "{}").get("results", [])


def as_saved(folder: Path, name: str) -> Accuracy:
    path, inputs = folder / f"{name}.onnx", dict(np.load(folder / f"{name}.npz"))
    options = onnxruntime.SessionOptions()
    # Without this, its 8-bit kernels saturate on x86 processors that lack VNNI.
    options.add_session_config_entry("session.x64quantprecision", "1")
    session = onnxruntime.InferenceSession(path, options)
    names = [port.name for port in session.get_outputs()]
    model = load_model(path, {name: array.shape for name, array in inputs.items()})
    outputs = dict(zip(names, session.run(names, inputs), strict=True))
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
        rows, saved = run(options.folder, model), as_saved(options.folder, model)
        passed &= bool(rows) and all(passes(row, model) for row in rows) and saved.status == "ok"
        for shape, variants in groupby(rows, lambda row: row["shape"]):
            found = {row["precision"]: row for row in variants}
            cells = (*map(found.get, PRECISIONS), asdict(saved))
            print(f"| {model} | {shape} | {' | '.join(map(cell, cells))} |", flush=True)
    sys.exit(not passed)


if __name__ == "__main__":
    main()
