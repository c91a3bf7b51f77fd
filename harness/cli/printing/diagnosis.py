"""The diagnosis of a model, as JSON and for people."""

import math
from dataclasses import asdict
from typing import Any

import tomlkit

from harness.cli import terminal
from harness.cli.printing import sweep
from harness.cli.terminal import out
from harness.request.variants import axis_values
from harness.workflows.diagnose.diagnose import Diagnosed
from harness.workflows.diagnose.finding import finding
from harness.workflows.diagnose.investigation import Attempt, Culprit, Diagnosis
from reports.analysis import wording

NEIGHBOURS = 2  # layers shown on each side of the first bad one


def as_json(outcome: Diagnosed) -> dict[str, Any]:
    found, session = outcome.found, outcome.session
    if isinstance(found, Diagnosis):
        report = {**_model_json(found), "folder": outcome.folder}
    else:
        report = sweep.as_json(found)
    counts = {"device_runs": session.loads, "inferences": session.inferences}
    return report | session.facts() | counts


def show(report: dict[str, Any]) -> None:
    (sweep.show if "cases" in report else _show_model)(report)
    out.print(f"Loads on the device: {report['device_runs']}")
    terminal.errors(report["errors"])


def _model_json(found: Diagnosis) -> dict[str, Any]:
    worst, culprit, cure = found.worst, found.culprit, found.workaround
    return {
        "first_bad": culprit and _first_bad(culprit),
        "finding": finding(found),
        "model": found.workload.name,
        **_check(worst),
        "status": found.status,
        "variants": [_check(check) for check in found.attempts],
        "layers": [
            {
                "layer": reading.stage.layer,
                "nodes": reading.stage.nodes,
                "tensor": reading.stage.output,
                "kernel": reading.stage.kernel,
                "error": reading.total_error,
                "own_error": reading.own.relative_error,
                "own_error_over_bound": reading.own.ratio,
            }
            for reading in found.readings
        ],
        "workaround": cure
        and {
            "changes": [change.words for change in cure.changes],
            **_check(cure.attempt),
            "time": cure.time and {**asdict(cure.time), "words": wording.change(cure.time)},
            "settings": cure.settings,
            "profile": cure.profile,
            "command": cure.command,
        },
        "workaround_searched": found.searched,
        "reproducer": found.reproducer,
        "chart": found.chart,
        "errors": found.problems,
    }


def _first_bad(culprit: Culprit) -> dict[str, Any]:
    stage = culprit.stage
    return {
        "nodes": list(stage.names),
        "pattern": culprit.pattern.name,
        "detail": culprit.pattern.detail,
        "cause": culprit.cause,
        "bisected": culprit.bisected,
        "layer": stage.layer,
        "kernel": stage.kernel,
        "tensor": stage.output,
        "worst": culprit.comparison and culprit.comparison.worst(),
    }


def _check(check: Attempt) -> dict[str, Any]:
    variant = check.recipe
    return {
        **axis_values(variant),
        "emulated": variant.emulated,
        "precise": sorted(variant.precise),
        "status": check.accuracy.status,
        "reason": check.accuracy.reason,
        "max_rel_error": check.accuracy.max_rel_error,
        "top1_agreement": check.accuracy.top1_agreement,
        "median_ms": check.trial.median_ms,
        "runs": len(check.trial.wall_ms),
        "wrong_runs": check.trial.wrong_runs,
    }


def _show_model(report: dict[str, Any]) -> None:
    axes = ("precision", "storage", "workgroup", "tiling", "robust")
    rows = (
        [
            row["precision"] + " emulated" * row["emulated"],
            *(str(row[axis]) for axis in axes[1:]),
            _runs(row),
            _accuracy(row),
            row["status"],
        ]
        for row in report["variants"]
    )
    terminal.table([*axes, "runs", "error", "status"], rows, right=["error"])
    out.print()
    terminal.paragraph(report["finding"], style="bold")
    if report["first_bad"]:
        _show_layers(report)
    if cure := report["workaround"]:
        _show_workaround(cure, report["device"])
    elif report["workaround_searched"]:
        out.print("\nNo axis, safety switch or higher precision makes the result right.")
    out.print()
    if report["reproducer"]:
        out.print(f"Reproducer: {report['reproducer']}")
        out.print("It contains weights of your model, and values computed from your input.")
    if report["chart"]:
        out.print(f"Error by depth: {report['chart']}")


def _show_layers(report: dict[str, Any]) -> None:
    bad, layers = report["first_bad"], report["layers"]
    if worst := bad["worst"]:
        terminal.paragraph(
            f"At {worst['index']} it gives {worst['actual']:.6g} for {worst['expected']:.6g}; "
            f"rounding explains {worst['allowed']:.1e}.",
        )
    if bad["bisected"]:
        return
    at = [row["layer"] for row in layers].index(bad["layer"])
    rows = (
        [
            f"{'>' * (row['layer'] == bad['layer'])} {row['layer']}",
            ", ".join(row["nodes"]) or f"(input {row['tensor']})",
            _error(row["own_error"]),
            _error(row["error"]),
        ]
        for row in layers[max(0, at - NEIGHBOURS) : at + NEIGHBOURS + 1]
    )
    headers = ["layer", "nodes", "own error", "with inherited"]
    out.print()
    terminal.table(headers, rows, right=["layer", *headers[2:]])


def _show_workaround(cure: dict[str, Any], device: str) -> None:
    out.print()
    terminal.paragraph(f"Workaround: {', and '.join(cure['changes'])}.", style="bold")
    cost = f" On {device} it changes the time by {cure['time']['words']}." if cure["time"] else ""
    verdict = "right" if cure["status"] == "ok" else cure["status"]
    error = "an error of " * (not _has_only_labels(cure)) + _accuracy(cure)
    terminal.paragraph(f"It was {verdict} in {cure['runs']} runs ({error}).{cost}")
    if cure["profile"]:
        out.print(f"These profile lines apply it, and are in {cure['profile']}:")
        for line in tomlkit.dumps(cure["settings"]).splitlines():
            out.print(f"  {line}")
    if cure["command"]:
        out.print(f"Measure it: {cure['command']}")


def _runs(row: dict[str, Any]) -> str:
    return f"{row['wrong_runs']} wrong of {row['runs']}" if row["wrong_runs"] else str(row["runs"])


def _has_only_labels(row: dict[str, Any]) -> bool:
    return math.isnan(row["max_rel_error"]) and not math.isnan(row["top1_agreement"])


def _accuracy(row: dict[str, Any]) -> str:
    if _has_only_labels(row):
        return f"{wording.share(row['top1_agreement'])} agree"
    return _error(row["max_rel_error"])


def _error(error: float) -> str:
    return wording.error(error) if error < float("inf") else "not finite"
