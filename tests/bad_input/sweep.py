"""Tries bad inputs on the CLI, and prints each one that ends badly.

python -m tests.bad_input.sweep                        all of them: some minutes
python -m tests.bad_input.sweep --only pte --seeds 500
"""

import argparse
import gc
import os
import random
import re
import sys
import tempfile
from collections import Counter
from importlib import import_module
from pathlib import Path

import typer

from harness.cli import make_app
from tests.bad_input.damage import damaged_files, mutated_files
from tests.bad_input.options import bad_options, bad_variables
from tests.bad_input.samples import write_samples
from tests.bad_input.special import special_cases
from tests.bad_input.trial import fault
from tests.lab import ListingServer

LOADED_ONCE = (
    *("harness.workflows.run.benchmark", "harness.cli.printing.run", "harness.datasets.task"),
    *(
        "harness.workflows.nightly.night",
        "harness.cli.printing.standings",
        "harness.workflows.tune.tuner",
    ),
    *(
        "harness.workflows.diagnose.diagnose",
        "backend.executorch",
        "reports.render.html",
        "onnx.reference",
    ),
    *("reports.history.dashboard", "reports.exchange.importing", "reports.exchange.exporting"),
    *("pyarrow.pandas_compat", "PIL.PngImagePlugin"),
)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="a pattern for the names of the cases")
    parser.add_argument("--seeds", type=int, default=20, help="mutations of each kind of file")
    parser.add_argument("--sample", type=int, help="try only this many from each large table")
    asked = parser.parse_args()
    for name in LOADED_ONCE:
        import_module(name)
    cli = typer.main.get_command(make_app())
    cases = [*special_cases(), *bad_variables()]
    for crossed in map(list, (damaged_files(), bad_options(cli), mutated_files(asked.seeds))):
        cases += random.Random(0).sample(crossed, asked.sample) if asked.sample else crossed
    cases = [case for case in cases if re.search(asked.only, case.name)]
    faults = Counter()
    with tempfile.TemporaryDirectory() as samples, ListingServer() as no_phones:
        os.environ.update(no_phones.env)
        write_samples(Path(samples))
        gc.freeze()  # or each fork's collector would copy every page
        for case in cases:
            if found := fault(case, cli, samples):
                print(f"{case.name}: {found}", flush=True)
                faults[found.partition(":")[0]] += 1
    print(f"{len(cases)} tried, {faults.total()} ended badly {dict(faults)}")
    return int(bool(faults) or not cases)


if __name__ == "__main__":
    sys.exit(main())
