"""Verdicts on the host's GPU for copies of the kernels: unchanged, slowed down, and incorrect.

    python -m benchmarks.edited_kernels

It exits 1 if a verdict is not the expected one. It rests on real times, so it is not a test.
"""

import sys
import tempfile
from pathlib import Path

import harness
from backend.compiling.shader_sources import read_sources, write_sources
from reports.analysis import layers
from reports.analysis.cases import groups
from reports.analysis.comparison import compare_variants
from reports.store import open_run
from tests.harness.workflows.run import kernels

EXPECTED = {"same": ("same", "inconclusive"), "slow": ("slower",), "bad": ("wrong",)}


def main(folder: Path) -> bool:
    for name in EXPECTED:
        write_sources(read_sources(), folder / name)
    kernels.slow_down(folder / "slow", steps=100)
    kernels.make_incorrect(folder / "bad")
    harness.run(
        kernels.save_model(folder / "blocks.onnx", side=256),
        device="host",
        precision="fp32",
        shaders=["builtin", *(folder / name for name in EXPECTED)],
        results=folder,
    )
    run, passed = open_run(folder), True
    for name, verdicts in EXPECTED.items():
        (comparison,) = compare_variants(run, "shaders=builtin", f"shaders={name}")
        layer = layers.behind(groups(run)[0], comparison)
        print(f"{name}: {comparison.verdict}, in {comparison.rounds} rounds.")
        print(f"  {comparison.sentence()} {layer.sentence() if layer else ''}")
        passed &= comparison.verdict in verdicts
        if name == "slow":
            passed &= layer is not None and kernels.LAYER in layer.name
    return passed


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(not main(Path(scratch)))
