"""Times vkbench's backend beside its peers, on the same Vulkan device and weights, in one run.

    pip install ncnn onnxruntime-ep-webgpu ai-edge-litert
    python -m benchmarks.peers [MODEL...] [--startup] [--json FILE]

All are timed from an array in CPU memory to an array in CPU memory. They take turns, in rounds,
so that drift falls on all alike. VKBENCH_GPU chooses the device.

A MODEL is what `bench run` takes, or resnet50, efficientnet_b0, vgg, unet or minilm. After a name,
@SIZE gives the image's side or the count of tokens: resnet50@512. LiteRT takes part for
.tflite files, which it reads itself.
"""

import argparse
import importlib.util
import json
import os
import sys
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

from backend.errors import InputError, ToolError
from backend.gpu import Gpu
from backend.onnx_import import Model, load_model
from backend.planning.planner import make_plan
from backend.recipe import STORAGES
from backend.runner.local import start_local
from benchmarks.peer_entrants import PEERS, Contest, Entrant
from benchmarks.peer_models import model_path
from benchmarks.peer_startup import time_startup
from device_profiles import load_profile
from harness.models import npz_shapes

# Our precisions, by what they share with a peer's.
CLASSES = {
    "fp32": "fp32",
    "highp": "half storage",
    "mediump": "half arithmetic",
    "f16": "half arithmetic",
}
MOST_SAMPLES = 100_000

Turn = Callable[[float], tuple[np.ndarray, list[np.ndarray]]]  # seconds -> times in ms, outputs


def start(contest: Contest, entrant: Entrant) -> Turn:
    if peer := entrant.peer:
        return contest.spawn(peer.load, peer.module, contest.job(entrant)).run
    plan = make_plan(contest.model, entrant.variant(contest.gpu, contest.options.workgroup))
    loaded = contest.enter_context(start_local()).load(plan, contest.inputs)

    def turn(seconds: float) -> tuple[np.ndarray, list[np.ndarray]]:
        samples = loaded.run(MOST_SAMPLES, seconds=seconds)
        return samples.wall_ms, [samples.outputs[-1][port.name] for port in contest.model.outputs]

    return turn


def race(contest: Contest) -> None:
    options, racers, turns = contest.options, contest.entrants, dict[str, Turn]()

    def warm_up(entrant: Entrant) -> None:
        with entrant.may_fail():
            turns[entrant.label] = start(contest, entrant)
            entrant.answered(turns[entrant.label](options.seconds)[1])

    with ThreadPoolExecutor(os.cpu_count()) as pool:  # nothing is timed yet
        list(pool.map(warm_up, racers))
    for number in range(options.rounds):
        for entrant in racers[::-1] if number % 2 else racers:
            if not entrant.failure:
                with entrant.may_fail():
                    times, outputs = turns[entrant.label](options.seconds)
                    entrant.rounds.append(float(np.median(times)))
                    entrant.answered(outputs)


def start_in_turn(contest: Contest) -> None:
    for entrant in contest.entrants:
        with entrant.may_fail():
            time_startup(contest, entrant)


def compare(typed: str, model: Model, gpu: Gpu, options: argparse.Namespace) -> list[Entrant]:
    with Contest(typed, model, gpu, options) as contest:
        (start_in_turn if options.startup else race)(contest)
    for entrant in contest.entrants:
        contest.judge(entrant)
    return contest.entrants


def comparisons(racers: list[Entrant], startup: bool) -> Iterator[dict[str, Any]]:
    """Our fastest entrant and the peers' fastest, in each class of precision and of all."""
    for state in ("cold", "warm") if startup else ("",):
        for title in (*dict.fromkeys(CLASSES.values()), "best"):
            alike = [
                (entrant, [entrant.figures[f"{state}_ms"]] if startup else entrant.rounds)
                for entrant in racers
                if not entrant.failure and title in (CLASSES[entrant.precision], "best")
            ]
            alike.sort(key=lambda pair: np.median(pair[1]))
            sides = [[p for p in alike if bool(p[0].peer) == is_peer] for is_peer in (False, True)]
            if all(sides):
                (ours, our_ms), (theirs, their_ms) = (side[0] for side in sides)
                ratios = np.divide(their_ms, our_ms)
                yield {
                    "class": f"{state} {title}".strip(),
                    "vkbench": ours.label,
                    "vkbench_ms": float(np.median(our_ms)),
                    "peer": theirs.label,
                    "peer_ms": float(np.median(their_ms)),
                    "speedup": float(np.median(ratios)),
                    "lowest": float(ratios.min()),
                    "highest": float(ratios.max()),
                }


def report(name: str, racers: list[Entrant], startup: bool) -> dict[str, Any]:
    columns = ("cold_ms", "warm_ms") if startup else ("median_ms",)
    titles = "".join(f"{column.replace('_', ' '):>10}" for column in columns)
    print(f"\n{name:<26}{titles}{'error':>10}")
    rows = []
    for entrant in racers:
        row = {key: getattr(entrant, key) for key in ("engine", "precision", "setting")}
        if entrant.failure:
            text, row["failure"] = f"failed: {entrant.failure}", entrant.failure
        else:
            row |= entrant.figures | {"max_rel_error": entrant.error}
            if not startup:
                row |= {"median_ms": entrant.median_ms, "rounds_ms": entrant.rounds}
            text = "".join(f"{row[column]:>10.3f}" for column in columns)
            text += f"{entrant.error:>10.1e}"
        print(f"{entrant.label:<26}{text}")
        rows.append(row)
    compared = list(comparisons(racers, startup))
    print(f"\n{'':<21}{'vkbench ms':>11}{'peer ms':>11}  peer / vkbench (range), fastest peer")
    for row in compared:
        print(
            "{class:<21}{vkbench_ms:>11.3f}{peer_ms:>11.3f}  "
            "{speedup:.2f} ({lowest:.2f} to {highest:.2f}), {peer}".format_map(row),
            flush=True,
        )
    return {"model": name, "entrants": rows, "comparisons": compared}


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "python -m benchmarks.peers",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    option, workgroup = parser.add_argument, load_profile("generic").workgroup
    lists: dict[str, Collection[str]] = {"precision": CLASSES, "storage": STORAGES, "peers": PEERS}
    option("models", nargs="*", default=["mobilenet_v2", "resnet18"], metavar="MODEL")
    option("--input", type=Path, help="an .npz file (default: seeded noise)")
    for name, known in lists.items():
        option(f"--{name}", default=",".join(known), help="default: %(default)s")
    option("--workgroup", type=int, default=workgroup, help="default: %(default)s")
    option("--startup", action="store_true", help="time from model file to first result instead")
    option("--rounds", type=int, default=6, help="default: %(default)s")
    option("--seconds", type=float, default=0.5, help="length of one turn (default: %(default)s)")
    option("--limit", type=float, default=60, help="seconds until a peer counts as stalled")
    option("--json", type=Path, help="also write the results to this file")
    options = parser.parse_args()
    for name, known in lists.items():
        setattr(options, name, list(dict.fromkeys(getattr(options, name).split(","))))
        if not set(getattr(options, name)) <= set(known):
            parser.error(f"--{name} takes a comma list of {', '.join(known)}")
    if not all(0 < getattr(options, n) < 1e6 for n in ("workgroup", "rounds", "seconds", "limit")):
        parser.error("--workgroup, --rounds, --seconds and --limit take positive numbers")
    return options


def main() -> int:
    options = parse_options()
    try:
        for peer in (PEERS[name] for name in options.peers):
            takes_part = any(name.endswith(peer.suffix) for name in options.models)
            if takes_part and not importlib.util.find_spec(peer.module):
                raise ToolError(f"Run `pip install {peer.package}`, or leave it out with --peers.")
        shapes = npz_shapes(options.input) if options.input else None
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            models = list(pool.map(lambda n: load_model(model_path(n), shapes), options.models))
        with start_local() as runner:
            gpu = runner.probe()
        print(f"{gpu.name}, {gpu.driver}", flush=True)
        results = []
        for name, model in zip(options.models, models, strict=True):
            results.append(report(name, compare(name, model, gpu, options), options.startup))
            if options.json:  # after each model, so that a run cut short keeps what it has
                summary = {"gpu": gpu.name, "driver": gpu.driver, "models": results}
                options.json.write_text(json.dumps(summary, indent=1))
    except (InputError, ToolError, OSError) as error:
        print(error, file=sys.stderr)
        return 3 if isinstance(error, ToolError) else 2
    return 0 if all(result["comparisons"] for result in results) else 3


if __name__ == "__main__":
    sys.exit(main())
