"""What `bench tune` prints at the end: for people, and as JSON."""

from collections import Counter
from typing import Any

from harness.cli import terminal
from harness.cli.terminal import out
from harness.workflows.tune.result import TuneResult
from harness.workflows.tune.tuner import TuneOutcome
from reports.analysis import wording
from reports.analysis.statistics import Ratio

HEADERS = ("precision", "storage", "wg", "default ms", "tuned ms", "time change", "layers", "tried")


def as_json(outcome: TuneOutcome) -> dict[str, Any]:
    rows = [
        {**vars(result), "rejected": [one.model_dump() for one in result.rejected]}
        for result in outcome.results
    ]
    return {**outcome.session.facts(), "results": rows, "errors": outcome.errors}


def show(outcome: TuneOutcome) -> None:
    results = outcome.results
    for model, shape in dict.fromkeys((result.model, result.shape) for result in results):
        own = [result for result in results if (result.model, result.shape) == (model, shape)]
        out.print(f"\n{model} [{shape}]", style="bold")
        terminal.table(HEADERS, map(_cells, own), right=HEADERS[2:5])
        for result in own:
            for note in _notes(result):
                terminal.paragraph(f"{result.precision} {result.storage}: {note}")
    if written := [result for result in results if result.file]:
        out.print()
        for result in written:
            out.print(f"Tuning: {result.file}")
        if not all(result.finished for result in written):
            out.print("The search is not finished. The same command goes on from here.")
    terminal.errors(outcome.errors)


def _cells(result: TuneResult) -> list[str]:
    variant = [result.precision, result.storage, str(result.workgroup)]
    if result.status != "ok":
        return [*variant, "", "", result.status, "", ""]
    change = "none"
    if result.ratio and result.low and result.high:
        change = wording.change(Ratio(result.ratio, result.low, result.high))
    return [
        *variant,
        wording.figure(result.default_ms),
        wording.figure(result.tuned_ms),
        change,
        f"{result.changed} of {result.layers} changed",
        f"{result.tried} of {result.tried + result.untried}",
    ]


def _notes(result: TuneResult) -> list[str]:
    notes = []
    if result.status != "ok":
        hint = " `bench diagnose` finds the layer." if result.status == "wrong" else ""
        why = "" if result.status == "skipped" else f", as its default is {result.status}"
        notes.append(f"not tuned{why.replace('is failed', 'failed')}. {result.reason}{hint}")
    elif result.ratio is None:
        notes.append(result.reason)
    if result.instead_of:
        notes.append(f"faster than the profile's {result.instead_of} storage.")
    if counts := Counter(one.status for one in result.rejected):
        listed = ", ".join(f"{count} {status}" for status, count in counts.items())
        notes.append(f"candidates rejected: {listed}. The tuning's file has the reasons.")
    return notes
