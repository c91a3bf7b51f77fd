"""Tries `bench diagnose` at a size that takes too long for the test suite.

    python -m benchmarks.diagnosis faults [NAME...]    # each injected fault, on a virtual phone
    python -m benchmarks.diagnosis healthy [MODEL...]  # the host's GPU must have no finding
    python -m benchmarks.diagnosis depth               # loads and time for a fault in MobileNetV2
    python -m benchmarks.diagnosis overflow            # MobileNetV2, with a layer that overflows

`healthy` takes options of `bench diagnose` too. Its model `sweep` is the sweep of the device.
"""

import resource
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import onnx
from onnx import numpy_helper

from harness.models import BUILTIN, builtin_path
from tests import strict_driver
from tests.harness.workflows.diagnose.faults import DEPTHWISE, FAULTS
from tests.harness.workflows.diagnose.journey import journey
from tests.lab import Lab, build_tools
from tests.lab.bench import Bench

DEEP_FAULTS = {
    "none": {},
    "+0.5 on half convolutions": FAULTS["+0.5 on half convolutions"].settings,
    "scale, from the 13th depthwise layer": {
        **{"times": 1.25, "in_shaders_with": DEPTHWISE, "only_half": 1, "spare_first": 12}
    },
    "memory reuse, hidden by a look": {"times": 0, "when": "just_read", "spare_first": 5},
}
GAIN = 2.0**15


@contextmanager
def timed(name: str) -> Iterator[None]:
    def cpu_s() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    start, cpu_start = time.monotonic(), cpu_s()
    print(name, flush=True)
    yield
    print(f"  {time.monotonic() - start:.0f} s, {cpu_s() - cpu_start:.0f} CPU s", flush=True)


def tell(found: dict[str, Any]) -> None:
    assert "finding" in found, found
    print(f"  {found['finding']}\n  {found['device_runs']} loads on {found['gpu']}")
    if cure := found.get("workaround"):
        print(f"  {cure['settings']} gives an error of {cure['max_rel_error']:.1e}")


def faults(folder: Path, names: list[str]) -> None:
    (folder / "lab").mkdir()
    with (
        closing(Lab(build_tools(folder / "tools"), folder / "lab")) as lab,
        closing(Bench(folder, lab)) as bench,
    ):
        phone = lab.phone("Pixel 10")
        for name in names or FAULTS:
            with timed(name):
                tell(journey(bench, lab, phone, FAULTS[name]))


def healthy(folder: Path, arguments: list[str]) -> None:
    """A layer past its bound counts too, since a later fault would be blamed on it."""
    options = [word for word in arguments if word.startswith("-")]
    false = []
    for model in [word for word in arguments if word not in options] or [*BUILTIN, "sweep"]:
        # The layers are read in only one variant of a diagnosis.
        precisions = ["fp32", "highp", "mediump", "f16"]
        if any(option.startswith("--precision") for option in options):
            precisions = [""]
        for precision in [""] if model == "sweep" else precisions:
            words = [model] * (model != "sweep") + [f"--precision={precision}"] * bool(precision)
            with timed(" ".join([model, precision, *options])):
                takes = precision in ("mediump", "")
                words += [option for option in options if takes or option != "--emulate-mediump"]
                words += ["--device=host", "--json"]
                found = Bench(folder)("diagnose", *words, expect=None).json
                tell(found)
                ratios = [layer["own_error_over_bound"] for layer in found.get("layers", [])]
                if ratios:
                    print(
                        f"  the worst of {len(ratios)} layers is at {max(ratios):.2f} of its bound"
                    )
                if found["first_bad"] or found["errors"] or max(ratios, default=0) > 1:
                    false.append(f"{model} {precision}")
    print(f"False findings: {', '.join(false) or 'none'}.")
    sys.exit(bool(false))


def depth(folder: Path, names: list[str]) -> None:
    for name in names or DEEP_FAULTS:
        settings = DEEP_FAULTS[name]
        driver = strict_driver.install(folder / "driver", "powervr", **settings) if settings else {}
        with timed(name):
            words = ("diagnose", "mobilenet_v2", "--device=host", "--json")
            found = Bench(folder)(*words, env=driver, expect=None).json
            tell(found)
            assert bool(found["first_bad"]) == bool(settings)
            print(f"  {len(found['layers'])} layers")


def overflow(folder: Path, _: list[str]) -> None:
    """One projection's weights grow, and the next layer's shrink to match: fp32 is unchanged."""
    proto = onnx.load(builtin_path("mobilenet_v2"))
    nodes, weights = proto.graph.node, {w.name: w for w in proto.graph.initializer}

    def readers(node: onnx.NodeProto) -> list[onnx.NodeProto]:
        return [other for other in nodes if node.output[0] in other.input]

    convs = [node for node in nodes if node.op_type == "Conv"]
    loud = [node for node in convs if [r.op_type for r in readers(node)] == ["Conv"]][-1]
    gains = {**dict.fromkeys(loud.input[1:], GAIN), readers(loud)[0].input[1]: 1 / GAIN}
    for name, gain in gains.items():
        scaled = gain * numpy_helper.to_array(weights[name])
        weights[name].CopyFrom(numpy_helper.from_array(scaled, name))
    onnx.save(proto, folder / "loud.onnx")
    with timed(f"{loud.name} is {GAIN:.0f} times larger"):
        options = ("--device=host", "--max-error=0.02", "--emulate-mediump", "--json")
        found = Bench(folder)("diagnose", "loud.onnx", *options, expect=1).json
        tell(found)
        print(f"  without it the error is {found['max_rel_error']}")
    bad, cure = found["first_bad"], found["workaround"]
    assert (bad["nodes"], bad["pattern"]) == ([loud.name], "half overflow")
    assert cure["precision"] == "mediump" and cure["max_rel_error"] <= 0.02


def main() -> None:
    shows = {show.__name__: show for show in (faults, healthy, depth, overflow)}
    if len(sys.argv) < 2 or sys.argv[1] not in shows:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as folder:
        shows[sys.argv[1]](Path(folder), sys.argv[2:])


if __name__ == "__main__":
    main()
