"""Plants small faults in the kernels of trained models, and asks what `bench run` says.

    python -m benchmarks.pretrained FOLDER && python -m benchmarks.export_models FOLDER
    python -m benchmarks.quantize_models FOLDER
    python -m benchmarks.kernel_faults FOLDER [--precision mediump] [MODEL or FAULT...]

The right layer is the first whose values differ in any bit from those of the healthy kernels,
which owes nothing to the judge. It exits 1 if under 95% are `wrong` with that layer.
"""

import argparse
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import harness
from backend.onnx_import import Model, load_model
from backend.planning.planner import make_plan
from backend.planning.readouts import exposing
from backend.recipe import Recipe
from backend.runner.local import start_local
from benchmarks.planted_faults import FAULTS, Fault
from device_profiles import load_profile
from harness.accuracy.cpu import Arrays
from harness.models import model_inputs, npz_shapes

TARGET = 0.95
INPUTS = {"minilm": "minilm_sentence.npz"}
LATE = "stops_running"
EARLIER_INFERENCES = 4


@dataclass(frozen=True)
class Damage:
    nodes: tuple[str, ...]
    share: float  # of the layer's values
    size: float  # the largest change, over the layer's largest value


def layer_values(
    model: Model, inputs: Arrays, precision: str, shaders: Path | None
) -> list[tuple[tuple[str, ...], np.ndarray]]:
    """Each layer's nodes and values, in order."""
    with start_local() as runner:
        profile = load_profile("generic")
        variant = Recipe(
            runner.probe(), precision, profile.storage, profile.workgroup, shaders=shaders
        )
        plan = make_plan(model, variant)
        loaded = runner.load(exposing(plan, {it.name for it in plan.readouts}), inputs)
        if shaders and shaders.name == LATE:
            loaded.set_inputs({name: np.flip(array).copy() for name, array in inputs.items()})
            loaded.run(EARLIER_INFERENCES)
            loaded.set_inputs(inputs)
        (tensors,) = loaded.run(1).outputs
    return [(it.nodes, tensors[it.output]) for it in plan.layers if it.output in tensors]


def first_damage(healthy: list, faulty: list) -> Damage | None:
    for (nodes, right), (_, given) in zip(healthy, faulty, strict=True):
        if not np.array_equal(right, given):
            size = np.abs(given.astype(float) - right).max() / np.abs(right.astype(float)).max()
            return Damage(nodes, float(np.mean(right != given)), float(size))
    return None


def verdicts(
    path: Path, npz: Path, precision: str, folders: list[Path], results: Path
) -> dict[str, dict]:
    """By fault. Variants share their weights, so one that writes to them runs alone."""
    together = ["builtin", *(folder for folder in folders if folder.name != LATE)]
    rows: dict[str, dict] = {}
    for shaders in (together, *([folder] for folder in folders if folder.name == LATE)):
        options = {"device": "host", "precision": precision, "quick": True}
        table = harness.run(path, input=npz, results=results, shaders=shaders, **options)
        rows |= {row["shaders"]: row for row in table.to_dict("records")}
    return rows


def try_faults(path: Path, faults: list[Fault], precision: str, scratch: Path) -> list[bool]:
    """Whether each was caught. A fault that changes no value is left out."""
    npz = path.with_name(INPUTS.get(path.stem, f"{path.stem}.npz"))
    model = load_model(path, npz_shapes(npz))
    inputs, folders = model_inputs(model, npz), [fault.plant(scratch) for fault in faults]
    rows = verdicts(path, npz, precision, folders, scratch)
    healthy = layer_values(model, inputs, precision, None)
    if rows["builtin"]["status"] != "ok":
        sys.exit(f"{path.stem} is {rows['builtin']['status']} with the healthy kernels.")
    caught = []
    for folder in folders:
        row, line = rows[folder.name], f"{path.stem[:11]:12}{folder.name:24}"
        if not (damage := first_damage(healthy, layer_values(model, inputs, precision, folder))):
            print(f"{line}changes no value", flush=True)
            continue
        named = row["wrong_layer"] if isinstance(row["wrong_layer"], str) else ""
        right = set(damage.nodes) <= set(named.split(","))
        caught.append(row["status"] == "wrong" and right)
        layer = (
            "right layer"
            if right
            else f"{named.split(',')[0] or 'no layer'}, not {damage.nodes[0]}"
        )
        changed = f"{damage.share:9.4%} of values, by {damage.size:.1e}"
        print(f"{line}{changed}  {row['status']:10}{layer}", flush=True)
    return caught


def main(folder: Path, names: list[str], precision: str) -> bool:
    caught = []
    for model, faults in FAULTS.items():
        if chosen := [one for one in faults if {one.name, model} & {*names} or not names]:
            with tempfile.TemporaryDirectory() as scratch:
                caught += try_faults(folder / f"{model}.onnx", chosen, precision, Path(scratch))
    print(f"{sum(caught)} of {len(caught)} faults are wrong, with the right layer.")
    return sum(caught) >= TARGET * len(caught)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--precision", default="mediump")
    options = parser.parse_intermixed_args()
    sys.exit(not main(options.folder, options.names, options.precision))
