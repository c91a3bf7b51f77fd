"""Whole nights on two virtual phones, which take too long for the test suite.

    python -m benchmarks.nightly_lab blame    # quiet nights, a slowed shader, a slowed driver
    python -m benchmarks.nightly_lab dask     # two workers over TLS, and then one is killed

Each phone's driver is lavapipe with 20 ms added to a submit, so that a busy host matters less.
"""

import shutil
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path
from typing import Any

import reports
import shaders
from tests import strict_driver
from tests.harness.small_models import save_conv
from tests.harness.workflows.nightly.cluster import start_cluster
from tests.lab import Lab, build_tools
from tests.lab.bench import Bench
from tests.lab.phone import wait_until

DELAY_MS = 20
QUIET_NIGHTS = 5
SUITE = """
devices = ["pixel10", "pixel9"]
models = {models}
[variants]
precision = "highp"
storage = "buffer"
shaders = "kernels"
[budget]
quick = true
seconds = 0.4
"""
REPEAT_MAIN = "\nvoid main() { for (int i = 0; i < 10; i++) once(); }\n"


def night(bench: Bench, *arguments: str, expect: int = 0, env: Any = None) -> Any:
    outcome = bench("nightly", "suite.toml", "--json", *arguments, expect=None, env=env)
    found = outcome.json
    states = [f"{one['model']} on {one['device']} {one['state']}" for one in found["series"]]
    print(f"exit {outcome.returncode}: {', '.join(states)}", flush=True)
    for event in found["changes"] + found["problems"]:
        if event["state"] == "open":
            print(f"  {event['device']}: {event['sentence']}", flush=True)
    assert outcome.returncode == expect, outcome.stderr
    return found


def blame(bench: Bench, lab: Lab) -> None:
    folder = bench.folder
    (folder / "suite.toml").write_text(SUITE.format(models=["a.onnx"]))
    for number in range(QUIET_NIGHTS):
        night(bench, "--commit", f"quiet{number}")

    kernel = folder / "kernels" / "conv.comp"
    source = kernel.read_text()
    kernel.write_text(source.replace("void main()", "void once()") + REPEAT_MAIN)
    changes = night(bench, "--commit", "slowed", expect=1)["changes"]
    assert [(c["cause"], c["suspects"]) for c in changes] == [("us", ["shaders"])] * 2
    assert all("conv" in change["layer"] for change in changes)

    kernel.write_text(source)
    night(bench, "--commit", "reverted")
    night(bench, "--commit", "quiet")
    strict_driver.install(folder / "Pixel9", delay_ms=3 * DELAY_MS)
    changes = night(bench, "--commit", "innocent", expect=1)["changes"]
    assert [(c["device"], c["cause"]) for c in changes] == [("Pixel 9", "phone")]
    bench("accept", "Pixel 9", "--reason", "a new driver")
    night(bench, "--commit", "accepted")


def dask(bench: Bench, lab: Lab) -> None:
    folder = bench.folder
    (folder / "suite.toml").write_text(SUITE.format(models=["a.onnx", "b.onnx", "c.onnx"]))
    address, env, workers = start_cluster(bench, lab, lab.phones)
    assert len(night(bench, "--scheduler", address, env=env)["series"]) == 6

    running = bench.start("nightly", "suite.toml", "--scheduler", address, env=env)
    wait_until(lambda: len(list(bench.results.glob("nights/*/runs/[!.]*"))) >= 2, 200)
    workers[0].kill()
    print(running.finish(expect=3).text)
    rows = reports.load(bench.results, "latest").query("attempt == 0")
    print(rows.pivot(index="device", columns="model", values="status"))
    finished = sorted((rows["status"] == "ok").groupby(rows["device"]).sum())
    assert len(rows) == 6 and finished[0] < finished[1] == 3


def main() -> None:
    show = {"blame": blame, "dask": dask}[sys.argv[1]]
    start = time.monotonic()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "lab").mkdir()
        for model in "abc":
            save_conv(folder / f"{model}.onnx", (1, 3, 96, 96))
        (folder / "kernels").mkdir()
        shutil.copy(Path(shaders.__file__).parent / "conv.comp", folder / "kernels")
        with (
            closing(Lab(build_tools(folder / "tools"), folder / "lab")) as lab,
            closing(Bench(folder, lab)) as bench,
        ):
            for model in ("Pixel 10", "Pixel 9"):
                driver = folder / model.replace(" ", "")
                lab.phone(
                    model, env=strict_driver.install(driver, delay_ms=DELAY_MS), share=[driver]
                )
            show(bench, lab)
    print(f"Passed, in {time.monotonic() - start:.0f} s.")


if __name__ == "__main__":
    main()
