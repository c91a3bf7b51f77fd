"""Do pretrained networks, lowered by ExecuTorch for Vulkan, give torch's answers on our backend?

    python -m benchmarks.executorch_models FOLDER [--lower-only]

Lowering needs executorch and timm. It is skipped for the files that FOLDER already has.
"""

import argparse
import sys
from pathlib import Path

import numpy as np

NETWORKS = ("mobilenetv2_100.ra_in1k", "resnet18.a1_in1k")
# By lowering. With force_fp16 the file's weights are rounded to half, and torch's are not.
TOLERANCES = {"fp32": 1e-4, "force_fp16": 5e-2}


def lower(name: str, lowering: str, folder: Path) -> None:
    import timm
    import torch

    from benchmarks.executorch_lowering import save_answer, save_pte, vulkan

    module = timm.create_model(name, pretrained=True)
    noise = torch.randn(1, 3, 14, 14, generator=torch.Generator().manual_seed(0))
    inputs = (torch.nn.functional.interpolate(noise, 224, mode="bicubic"),)  # smooth, like a photo
    save_answer(folder / f"{name}.npz", module, inputs)
    save_pte(folder / f"{name}.{lowering}.pte", module, inputs, vulkan(lowering == "force_fp16"))


def matches_torch(name: str, lowering: str, folder: Path) -> bool:
    import harness
    from harness.accuracy.metrics import max_rel_error

    answer = np.load(folder / f"{name}.npz")
    np.savez(folder / "input.npz", input_0=answer["input_0"])
    results = harness.run(
        folder / f"{name}.{lowering}.pte",
        device="host",
        precision="fp32" if lowering == "fp32" else "highp",
        input=folder / "input.npz",
        quick=True,
        results=folder / "results",
        save_outputs=folder / "outputs",
    )
    row = results.iloc[0]
    error = max_rel_error(np.load(row["outputs"])["output_0"], answer["output_0"])
    print(f"{name} {lowering}, run as {row['precision']}: {row['status']}, {error:.1e} from torch")
    return row["status"] == "ok" and error < TOLERANCES[lowering]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--lower-only", action="store_true", help="where torch lives apart")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    cases = [(name, lowering, options.folder) for lowering in TOLERANCES for name in NETWORKS]
    for name, lowering, folder in cases:
        if not (folder / f"{name}.{lowering}.pte").exists():
            lower(name, lowering, folder)
    if not options.lower_only:
        matched = [matches_torch(*case) for case in cases]
        sys.exit(not all(matched))


if __name__ == "__main__":
    main()
