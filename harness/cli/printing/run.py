"""What `bench run` prints at the end: for people, and as JSON."""

from dataclasses import asdict
from typing import Any

from rich.text import Text

from harness.cli import terminal
from harness.cli.terminal import out
from harness.workflows.run.benchmark import Outcome
from reports.analysis import conditions, wording
from reports.analysis.cases import value_on
from reports.analysis.findings import Findings
from reports.store import schema
from reports.store.schema import BUILTIN, ResultRow

STYLES = {"ok": "green", "imprecise": "yellow", "wrong": "bold red", "failed": "bold red"}
HEADERS = {"workgroup": "wg"}
FIGURES = ("wg", "median ms", "p90 ms", "GPU ms", "error", "SNR dB")
CHANGE = "time change"
DROPPED_FIRST = ("SNR dB", "GPU ms", "p90 ms", CHANGE)  # where the terminal is too narrow
MOST_NAMED = 3


def outcome_json(outcome: Outcome) -> dict[str, Any]:
    rows = schema.records("results", outcome.run.results)
    return {
        "run": outcome.run.id if outcome.stored else None,
        "report": outcome.report,
        "results": [
            {
                **asdict(row),
                "started": row.started.isoformat(),
                "diagnose": outcome.diagnose.get(row.case) or None,
            }
            for row in rows
        ],
        "errors": outcome.errors(),
    }


def print_outcome(outcome: Outcome) -> None:
    for found in outcome.findings:
        out.print()
        _print_group(found)
        commands = (outcome.diagnose.get(case.case) for case in found.group.cases)
        if command := next(filter(None, commands), None):
            out.print(f"Find the layer: {command}")
    out.print(f"\nRun: {outcome.run.id if outcome.stored else 'not stored'}")
    if outcome.report:
        out.print(f"Report: {outcome.report}")
    terminal.errors(outcome.errors())


def _print_group(found: Findings) -> None:
    group, first = found.group, found.group.first
    labels = f" ({'; '.join(found.labels)})" if found.labels else ""
    terminal.paragraph(group.title + labels, style="bold")
    terminal.paragraph(f"{first.gpu}, driver {first.driver or wording.UNKNOWN}")
    fixed = [
        f"{axis} {value}"
        for axis in schema.AXES[1:]
        if axis not in group.varied
        for value in {value_on(axis, case) for case in group.cases} - {"n/a", BUILTIN}
    ]
    terminal.paragraph(", ".join([f"profile {first.profile}", *fixed]))
    out.print()
    _print_table(found)
    if any(case.profile_choice for case in group.cases):
        out.print("* the profile's own choice", style="dim")
    if any(case.emulated for case in group.cases):
        out.print("~ emulated: its times are not the driver's own", style="dim")
    out.print()
    terminal.paragraph(found.answer(), style="bold")
    for note in (*found.context(), *conditions.events(group), *_reasons(found)):
        terminal.paragraph(note)


def _print_table(found: Findings) -> None:
    rows = [_cells(found, case) for case in found.group.cases]
    headers = [name for name in rows[0] if any(row[name] not in ("", "baseline") for row in rows)]
    cells = [[row[name] for name in headers] for row in rows]
    terminal.table(headers, cells, right=FIGURES, optional=DROPPED_FIRST)


def _cells(found: Findings, case: ResultRow) -> dict[str, str | Text]:
    marks = ("~" if case.emulated else "") + ("*" if case.profile_choice else "")
    others = [axis for axis in found.group.varied if axis != "precision"]
    return {
        "precision": case.precision + marks + (" mixed" if case.precise else ""),
        **{HEADERS.get(axis, axis): value_on(axis, case) for axis in others},
        "median ms": _figure(case.median_ms),
        "p90 ms": _figure(case.p90_ms),
        "GPU ms": _figure(case.gpu_ms),
        CHANGE: _change(found, case),
        "error": wording.case_error(case).removeprefix(wording.UNKNOWN),
        "SNR dB": "" if (snr := wording.case_snr(case)) is None else f"{snr:.0f}",
        "status": Text(case.status, STYLES.get(case.status, "")),
    }


def _figure(value: float | None) -> str:
    return "" if value is None else wording.figure(value)


def _change(found: Findings, case: ResultRow) -> str:
    if found.timed and case is found.timed[0]:
        return "baseline"
    for comparison in found.against_baseline:
        if comparison.case_b is case and comparison.times and not comparison.emulated:
            return wording.change(comparison.times)
    return ""


def _reasons(found: Findings) -> list[str]:
    """Each reason once, after the variants that share it."""
    names: dict[tuple[str, str], list[str]] = {}
    for case in found.group.cases:
        if case.status != "ok":
            names.setdefault((case.status, case.reason), []).append(found.group.name(case))
    said = []
    for (status, reason), shared in names.items():
        more = f" and {len(shared) - MOST_NAMED} more" if len(shared) > MOST_NAMED else ""
        said.append(f"{status.capitalize()} ({', '.join(shared[:MOST_NAMED])}{more}): {reason}")
    return said
