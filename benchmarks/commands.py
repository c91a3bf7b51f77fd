"""The wall time and peak memory of every command, on a small and a large input, and the targets.

    python -m benchmarks.commands [targets] [models] [stores] [phone] [cold]

With no part named, all but `cold`, which is for a fast GPU. Models run on this machine's GPU, with
a cache of their own that the first use of each fills. `phone` needs the tests' virtual phone.
"""

import argparse
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from pathlib import Path

from benchmarks.stopwatch import Cost, measure

ROOT = Path(__file__).parents[1]
HOST = "--device host"
TINY, DEEP, HEAVY = "10-nodes.onnx", "5000-nodes.onnx", "500-MB.onnx"
MOBILENET, NIGHTS = "mobilenet_v2", "300 series, 100 nights"
DRIVER_CACHES = ("__GL_SHADER_DISK_CACHE_PATH", "MESA_SHADER_CACHE_DIR", "XDG_CACHE_HOME")
SUITE = 'devices = ["host"]\n[budget]\nquick = true\n[[models]]\npath = "{}"\n'
RUNNERS = """
import sys
from backend.gpu import ANY_GPU
from backend.runner.build import host_target, runner_binary
print(*map(runner_binary, [host_target(), *sys.argv[1:]]), sep="\\n")
"""
PLANNING = """
import sys, time
from pathlib import Path
from backend.gpu import Gpu
from backend.onnx_import import load_model
from backend.planning.planner import make_plan
from backend.recipe import Recipe
from backend.recipe import Recipe
for name in sys.argv[1:]:
    start = time.process_time()
    make_plan(load_model(Path(name)), Recipe(ANY_GPU))
    print(time.process_time() - start)
"""

Row = Sequence[str]


class Desk:
    """A folder to work in. Heavy things run in children, whose peak memory starts at ours."""

    def __init__(self, folder: Path, runners: list[str]) -> None:
        self.folder, self.enter, self._runners = folder, list[str](), runners
        self.environment = os.environ | {"PYTHONPATH": str(ROOT)}
        self.environment.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package has it
        self.new_cache()

    def new_cache(self) -> str:
        cache = tempfile.mkdtemp(dir=self.folder)
        Path(cache, "runners").mkdir()
        for runner in self._runners:  # an installed package ships these
            shutil.copy(runner, Path(cache, "runners"))
        self.environment["VKBENCH_CACHE"] = cache
        return cache

    def python(self, *arguments: str, sampled: bool = True) -> Cost:
        command = [*self.enter, sys.executable, *arguments]
        return measure(command, self.folder, self.environment, sampled)

    def bench(self, line: str, module: str = "harness") -> Cost:
        return self.python("-m", module, *shlex.split(line))

    def make(self, *names: str) -> None:
        missing = [name for name in names if not (self.folder / name).exists()]
        self.python("-m", "benchmarks.command_inputs", ".", *missing)

    def row(self, line: str, given: str, shown: str = "") -> Row:
        return row(f"bench {shown or line.split()[0]}", given, self.bench(line))


def row(command: str, given: str, cost: Cost) -> Row:
    return f"`{command}`", given, f"{cost.seconds:.2f}", f"{cost.megabytes:,.0f}"


def targets(desk: Desk) -> Iterator[Row]:
    def verdict(what: str, found: float, most: float, unit: str) -> Row:
        return what, f"{found:.2f}{unit}", f"{most:g}{unit}", "met" if found <= most else "missed"

    def median(take: Callable[[], float]) -> float:
        return sorted(take() for _ in range(5))[2]

    def overhead(line: str) -> float:
        arguments = f"-m benchmarks.stopwatch run {line} {HOST} --quick --results targets".split()
        return desk.python(*arguments, sampled=False).overhead_s

    desk.make(TINY, "1250-nodes.onnx", DEEP, HEAVY)
    yield verdict("`bench --help`", median(lambda: desk.bench("--help").seconds), 0.3, " s")
    overhead("")
    yield verdict(
        "harness overhead, warm: each of three built-in models", overhead("") / 3, 1.5, " s"
    )
    alone = median(lambda: overhead(MOBILENET))
    yield verdict("harness overhead, warm: MobileNetV2 alone", alone, 1.5, " s")
    cost = desk.bench(f"run {HEAVY} {HOST} --quick --results targets")
    size = (desk.folder / HEAVY).stat().st_size / 1e6
    memory = f"memory over file size: {size:.0f} MB, cold, three variants"
    yield verdict(f"{memory}, the largest process", cost.largest_megabytes / size, 4, "x")
    yield verdict(f"{memory}, with the host's runner", cost.megabytes / size, 4, "x")
    yield verdict("harness overhead, warm: that model alone", overhead(HEAVY), 1.5, " s")
    timings = desk.python("-c", PLANNING, TINY, *["1250-nodes.onnx", DEEP] * 3).output.split()
    fewer, more = (min(map(float, timings[first::2])) for first in (1, 2))
    what = f"import and planning, a node of 5,000 ({more:.2f} s) over one of 1,250 ({fewer:.2f} s)"
    yield verdict(what, more / fewer / 4, 1.25, "x")


def models(desk: Desk) -> Iterator[Row]:
    desk.make(TINY, DEEP, HEAVY)
    desk.new_cache()
    for line in ("--help", "models", "profiles", f"doctor {HOST}"):
        yield desk.row(line, "")
    for model in (TINY, MOBILENET):
        for state in ("cold", "warm"):
            yield desk.row(f"run {model} {HOST} --quick", f"{model}, {state}", "run --quick")
        call = f"import harness; harness.run('{model}', device='host', quick=True)"
        yield row("harness.run(quick=True)", f"{model}, warm", desk.python("-c", call))
        yield desk.row("compare highp mediump", f"a run of {model}")
        yield desk.row("report", f"a run of {model}")
        yield desk.row(f"diagnose {model} {HOST} --precision highp", f"{model}, highp")
        tune = f"tune {model} {HOST} --precision highp --storage buffer --seconds 2 --processes 1"
        yield desk.row(f"{tune} --tunings found", f"{model}, one variant", "tune --seconds 2")
        (desk.folder / "suite.toml").write_text(SUITE.format(model))
        yield desk.row("nightly suite.toml --results night", f"{model}, quick")
    for model in (TINY, DEEP, HEAVY):
        yield desk.row(f"build {model} --profile pixel10 --out spv", model)
    yield desk.row(f"clean {HOST}", "the cache of all these")


def stores(desk: Desk) -> Iterator[Row]:
    desk.make(TINY, "nights")
    (desk.folder / "one.toml").write_text(SUITE.format(TINY))
    desk.bench("nightly one.toml --results one")
    for store, given in ("one", "3 series, 1 night"), ("nights", NIGHTS):
        yield desk.row(f"history --results {store}", given)
        yield desk.row(f"accept --all --reason timing --results {store}", given)
        yield desk.row(f"export {store}.csv --results {store}", given)
        yield desk.row(f"import {store}.csv --results {store}-again", given)
        call = f"import reports; reports.load('{store}')"
        yield row("reports.load()", given, desk.python("-c", call))


def phone(desk: Desk) -> Iterator[Row]:
    """Its memory is the harness's alone, as with a real phone."""
    from tests.lab import Lab, build_tools

    desk.make(TINY)
    before, folder = dict(desk.environment), desk.folder / "lab"
    with closing(Lab(build_tools(folder / "tools"), folder)) as lab:
        lab.phone("Pixel 10")
        desk.enter = lab.enter
        desk.environment |= lab.env
        yield desk.row("devices", "a virtual phone")
        run = f"run {TINY} --quick --results phone"
        for state in ("first", "second"):
            yield desk.row(run, f"{TINY}, a virtual phone's {state} run", "run --quick")
        yield desk.row("clean", "a virtual phone")
    desk.enter, desk.environment = [], before


def cold(desk: Desk) -> Iterator[Row]:
    """The default run, first with the driver's cache empty too."""
    desk.environment |= dict.fromkeys(DRIVER_CACHES, desk.new_cache())
    for state in ("cold", "warm"):
        cost = desk.bench(f"run {MOBILENET} {HOST}", "benchmarks.stopwatch")
        yield row("bench run", f"{MOBILENET}, {state}; {cost.overhead_s:.1f} s on the host", cost)


def print_table(titles: Row, rows: Iterator[Row]) -> None:
    for cells in (titles, ["---"] * len(titles)):
        print("|", " | ".join(cells), "|")
    for cells in rows:
        print("|", " | ".join(cells), "|", flush=True)
    print()


def main() -> None:
    parts = {part.__name__: part for part in (models, stores, phone, cold)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["targets", "models", "stores", "phone"])
    chosen = parser.parse_args().parts
    if unknown := set(chosen) - {"targets", *parts}:
        parser.error(f"there is no part called {unknown.pop()}")
    command = [sys.executable, "-c", RUNNERS, *["android-x86_64"] * ("phone" in chosen)]
    runners = subprocess.check_output(command, text=True).splitlines()
    with tempfile.TemporaryDirectory() as folder:
        desk = Desk(Path(folder), runners)
        if "targets" in chosen:
            print_table(("target", "measured", "at most", ""), targets(desk))
        if timed := [part for name, part in parts.items() if name in chosen]:
            rows = (cells for part in timed for cells in part(desk))
            print_table(("command", "input", "seconds", "peak MB"), rows)


if __name__ == "__main__":
    main()
