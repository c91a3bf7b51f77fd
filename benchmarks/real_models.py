"""Do real models run as they are? Each goes through `bench run` on the host, once, with --quick.

    python -m benchmarks.export_models FOLDER
    python -m benchmarks.real_models FOLDER [MODEL...]

It prints a table of errors. It exits 1 unless fp32 is within 1e-4 and every half variant is `ok`.
"""

import argparse
import json
import subprocess
import sys
from itertools import groupby
from pathlib import Path
from typing import Any

FP32_LIMIT = 1e-4
PRECISIONS = ("fp32", "highp", "mediump")
TOKEN_SWEEP = [f"--shape=input_ids=1x{tokens}" for tokens in (16, 64, 128)]
MODELS = (
    "mobilenetv3_small_100.lamb_in1k",
    "yolo_style",
    "unet_style",
    "minilm",
    "dinov2_small",
    "whisper_tiny_encoder",
)


def run(folder: Path, model: str) -> list[dict[str, Any]]:
    # A sweep has generated inputs, whose mask pads the last quarter.
    inputs = TOKEN_SWEEP if model == "minilm" else [f"--input={folder / model}.npz"]
    command = [sys.executable, "-m", "harness", "run", f"{folder / model}.onnx", *inputs]
    command += ["--device=host", f"--precision={','.join(PRECISIONS)}", "--emulate-mediump"]
    command += ["--quick", "--json", f"--results={folder / 'results'}"]
    done = subprocess.run(command, stdout=subprocess.PIPE, check=False)
    return json.loads(done.stdout or "{}").get("results", [])


def passes(row: dict[str, Any]) -> bool:
    within = row["precision"] != "fp32" or (row["max_rel_error"] or 0) <= FP32_LIMIT
    return row["status"] == "ok" and within


def cell(row: dict[str, Any]) -> str:
    error = "" if row["max_rel_error"] is None else f"{row['max_rel_error']:.1e}"
    return error if row["status"] == "ok" else f"{error} `{row['status']}`"


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("models", nargs="*", default=MODELS, help=f"of {', '.join(MODELS)}")
    options = parser.parse_args()
    results = {model: run(options.folder, model) for model in options.models}
    print(f"| model | shape | {' | '.join(PRECISIONS)} |")
    for model, rows in results.items():
        for shape, variants in groupby(rows, lambda row: row["shape"]):
            print(f"| {model} | {shape} | {' | '.join(map(cell, variants))} |")
    sys.exit(not all(rows and all(map(passes, rows)) for rows in results.values()))


if __name__ == "__main__":
    main()
