"""Do pretrained networks, lowered by ExecuTorch for Vulkan, give torch's answers on our backend?

    python -m benchmarks.executorch_models FOLDER [--python PYTHON]

PYTHON needs executorch, timm and transformers. It lowers the files that FOLDER lacks.
"""

import argparse
import subprocess
import sys
from pathlib import Path

import numpy as np

import harness
from harness.accuracy.metrics import max_rel_error

MOBILENET = "timm/mobilenetv3_small_100.lamb_in1k"
# The network, its lowering, and the precision that it runs in.
CASES = (
    (MOBILENET, "fp32", "fp32"),
    (MOBILENET, "force_fp16", "highp"),
    (MOBILENET, "int8", "fp32"),
    (MOBILENET, "int8", "int8"),
    ("timm/convnext_atto.d2_in1k", "fp32", "fp32"),
    ("google-bert/bert-base-uncased", "fp32", "fp32"),
    ("facebook/bart-base", "fp32", "fp32"),
)
# With force_fp16 the file's weights are rounded to half, and torch's are not. In int8 a value
# near a tie may round the other way.
TOLERANCES = {"fp32": 1e-4, "force_fp16": 5e-2, "int8": 5e-2}


def matches_torch(file: Path, lowering: str, precision: str) -> bool:
    arrays = dict(np.load(file.with_suffix(".npz")))
    answer, folder = arrays.pop("output_0"), file.parent
    np.savez(folder / "input.npz", **arrays)
    results = harness.run(
        file,
        device="host",
        precision=precision,
        input=folder / "input.npz",
        quick=True,
        results=folder / "results",
        save_outputs=folder / "outputs",
    )
    row = results.iloc[0]
    error = max_rel_error(np.load(row["outputs"])["output_0"], answer)
    print(f"{file.stem}, run as {precision}: {row['status']}, {error:.1e} from torch", flush=True)
    return row["status"] == "ok" and error < TOLERANCES[lowering]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--python", default=sys.executable)
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    matched = []
    for name, lowering, precision in CASES:
        file = options.folder / f"{name.rpartition('/')[2]}.{lowering}.pte"
        if not file.with_suffix(".npz").exists():
            lower = [options.python, "-m", "benchmarks.executorch_networks", name, lowering, file]
            subprocess.run(lower, check=True)
        matched.append(matches_torch(file, lowering, precision))
    sys.exit(not all(matched))


if __name__ == "__main__":
    main()
