"""Times vkbench's backend beside ncnn, on the same Vulkan device and weights, in one run.

    pip install ncnn
    python -m benchmarks.peers [MODEL...] [--json FILE]

Both are timed from an array in CPU memory to an array in CPU memory. They take turns, in rounds,
so that drift falls on all alike. VKBENCH_GPU chooses the device.
"""

import argparse
import importlib.util
import json
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from backend.errors import InputError, ToolError, UnsupportedError
from backend.gpu import Gpu
from backend.onnx_import import Model, load_model
from backend.planner import Target, make_plan
from backend.runner.local import start_local
from backend.variant import STORAGES, Variant
from benchmarks.ncnn_model import write_ncnn
from benchmarks.ncnn_peer import NcnnPeer
from harness.accuracy import DEFAULT_BUDGET, Reference
from harness.models import model_inputs, npz_shapes, resolve_model

# Our precisions, by what they share with one of ncnn's.
CLASSES = {
    "fp32": "fp32",
    "highp": "half storage",
    "mediump": "half arithmetic",
    "f16": "half arithmetic",
}
MOST_SAMPLES = 100_000

Turn = Callable[[float], tuple[np.ndarray, np.ndarray]]  # seconds -> times in ms, an output


@dataclass
class Entrant:
    engine: str
    precision: str
    setting: str
    start: Callable[[], Turn]
    rounds: list[float] = field(default_factory=list)  # the median of each, in ms
    error: float = 0.0
    failure: str = ""

    @property
    def median_ms(self) -> float:
        return float(np.median(self.rounds))

    @property
    def label(self) -> str:
        return f"{self.engine} {self.precision} {self.setting}"


def entrants(
    model: Model, inputs: dict[str, np.ndarray], gpu: Gpu, options: Any, stack: ExitStack
) -> Iterator[Entrant]:
    def ours(variant: Variant) -> Turn:
        plan = make_plan(model, variant, Target(gpu))
        loaded = stack.enter_context(start_local()).load(plan, inputs)

        def turn(seconds: float) -> tuple[np.ndarray, np.ndarray]:
            samples = loaded.run(MOST_SAMPLES, seconds=seconds)
            return samples.wall_ms, samples.outputs[-1][model.outputs[0].name]

        return turn

    def theirs(stem: Path, precision: str) -> Turn:
        peer = NcnnPeer(stem, precision, gpu, inputs[model.inputs[0].name], options.limit)
        stack.callback(peer.close)
        return peer.run

    folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
    for setting in ("plain", "hinted"):
        write_ncnn(model.proto, folder / setting, hints=setting == "hinted")
    for precision in options.precision:
        for storage in STORAGES:
            tiling = "optimal" if storage == "texture" else "n/a"
            variant = Variant(precision, storage, options.workgroup, tiling)
            yield Entrant("vkbench", precision, storage, partial(ours, variant))
        if precision != "mediump":
            for setting in ("plain", "hinted"):
                start = partial(theirs, folder / setting, precision)
                yield Entrant("ncnn", precision, setting, start)


def race(model: Model, gpu: Gpu, options: Any) -> list[Entrant]:
    inputs = model_inputs(model, options.input)
    reference = Reference(model, inputs)
    with ExitStack() as stack:
        racers = list(entrants(model, inputs, gpu, options, stack))
        ((name, expected),) = reference.outputs.items()
        turns: dict[str, Turn] = {}
        for number in range(options.rounds + 1):  # round 0 loads and warms up
            print(f"{model.name}: round {number} of {options.rounds}", file=sys.stderr)
            for entrant in racers if number % 2 else racers[::-1]:
                if entrant.failure:
                    continue
                try:
                    if number == 0:
                        turns[entrant.label] = entrant.start()
                    times, output = turns[entrant.label](options.seconds)
                except (ToolError, UnsupportedError) as error:
                    entrant.failure = str(error)
                    continue
                if number:
                    entrant.rounds.append(float(np.median(times)))
                accuracy = reference.judge(
                    {name: output.reshape(expected.shape)}, entrant.precision
                )
                entrant.error = max(entrant.error, accuracy.max_rel_error)
                # ncnn's Winograd kernels round more than direct ones, so it only has the budget.
                if not accuracy.max_rel_error <= DEFAULT_BUDGET or (
                    entrant.engine == "vkbench" and accuracy.status == "wrong"
                ):
                    entrant.failure = f"{accuracy.status}: {accuracy.reason}"
    return racers


def comparisons(racers: list[Entrant]) -> Iterator[dict[str, Any]]:
    """Each engine's fastest entrant in each class of precision, and its fastest of all."""
    for title in (*dict.fromkeys(CLASSES.values()), "best"):
        alike = [e for e in racers if not e.failure and title in (CLASSES[e.precision], "best")]
        alike.sort(key=lambda entrant: entrant.median_ms)
        ours, theirs = ([e for e in alike if e.engine == name] for name in ("vkbench", "ncnn"))
        if ours and theirs:
            ratios = np.divide(theirs[0].rounds, ours[0].rounds)
            yield {
                "class": title,
                "vkbench": ours[0].label,
                "vkbench_ms": ours[0].median_ms,
                "ncnn": theirs[0].label,
                "ncnn_ms": theirs[0].median_ms,
                "speedup": float(np.median(ratios)),
                "lowest": float(ratios.min()),
                "highest": float(ratios.max()),
            }


def report(name: str, racers: list[Entrant]) -> dict[str, Any]:
    print(f"\n{name:<26}{'median ms':>10}{'error':>10}")
    rows = []
    for entrant in racers:
        row: dict[str, Any] = {
            key: getattr(entrant, key) for key in ("engine", "precision", "setting")
        }
        if entrant.failure:
            print(f"{entrant.label:<26}failed: {entrant.failure}")
            rows.append(row | {"failure": entrant.failure})
        else:
            print(f"{entrant.label:<26}{entrant.median_ms:>10.3f}{entrant.error:>10.1e}")
            timing = {"median_ms": entrant.median_ms, "rounds_ms": entrant.rounds}
            rows.append(row | timing | {"max_rel_error": entrant.error})
    compared = list(comparisons(racers))
    print(f"\n{'':<16}{'vkbench ms':>12}{'ncnn ms':>10}  ncnn / vkbench (range over rounds)")
    for row in compared:
        print(
            "{class:<16}{vkbench_ms:>12.3f}{ncnn_ms:>10.3f}  "
            "{speedup:.2f} ({lowest:.2f} to {highest:.2f})".format_map(row),
            flush=True,
        )
    return {"model": name, "entrants": rows, "comparisons": compared}


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "python -m benchmarks.peers",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    option = parser.add_argument
    option("models", nargs="*", default=["mobilenet_v2", "resnet18"], metavar="MODEL")
    option("--input", type=Path, help="an .npz file (default: seeded noise)")
    option("--precision", default=",".join(CLASSES), help="default: %(default)s")
    option("--workgroup", type=int, default=Variant().workgroup, help="default: %(default)s")
    option("--rounds", type=int, default=6, help="default: %(default)s")
    option("--seconds", type=float, default=0.5, help="length of one turn (default: %(default)s)")
    option("--limit", type=float, default=60, help="seconds until ncnn counts as stalled")
    option("--json", type=Path, help="also write the results to this file")
    options = parser.parse_args()
    options.precision = list(dict.fromkeys(options.precision.split(",")))
    if not set(options.precision) <= set(CLASSES):
        parser.error(f"--precision takes a comma list of {', '.join(CLASSES)}")
    if not all(0 < getattr(options, n) < 1e6 for n in ("workgroup", "rounds", "seconds", "limit")):
        parser.error("--workgroup, --rounds, --seconds and --limit take positive numbers")
    return options


def main() -> int:
    options = parse_options()
    try:
        if not importlib.util.find_spec("ncnn"):
            raise ToolError("ncnn is not installed. Run: pip install ncnn")
        shapes = npz_shapes(options.input) if options.input else None
        models = [load_model(resolve_model(name), shapes) for name in options.models]
        with start_local() as runner:
            gpu = runner.probe()
        print(f"{gpu.name}, {gpu.driver}")
        results = [report(model.name, race(model, gpu, options)) for model in models]
        if options.json:
            summary = {"gpu": gpu.name, "driver": gpu.driver, "models": results}
            options.json.write_text(json.dumps(summary, indent=1))
    except (InputError, ToolError, OSError) as error:
        print(error, file=sys.stderr)
        return 3 if isinstance(error, ToolError) else 2
    return 0 if all(result["comparisons"] for result in results) else 3


if __name__ == "__main__":
    sys.exit(main())
