"""The conformance sweep, as JSON and for people."""

from typing import Any

from rich.text import Text

from harness.cli import terminal
from harness.cli.terminal import out
from harness.request.variants import axis_values
from harness.workflows.diagnose.sweep import Cell, Sweep

MARKS = {"pass": Text("ok", "green"), "fail": Text("FAIL", "bold red"), "unsupported": Text("n/a")}
MOST_FAILURES_SHOWN = 12


def as_json(sweep: Sweep) -> dict[str, Any]:
    axes = [axis_values(variant) for variant in sweep.variants]
    varied = [
        axis
        for axis in axes[0]
        if axis == "precision" or len({values[axis] for values in axes} - {"n/a"}) > 1
    ]

    def row(cell: Cell) -> dict[str, Any]:
        values = axis_values(cell.variant)
        return {
            "case": cell.case,
            "variant": " ".join(str(values[axis]) for axis in varied if values[axis] != "n/a"),
            **values,
            "kernel": cell.kernel,
            "status": cell.status,
            "pattern": cell.pattern and cell.pattern.name,
            "detail": cell.pattern and cell.pattern.detail,
            **cell.worst,
        }

    first = next((row(cell) for cell in sweep.failures), None)
    ran = any(cell.status in ("pass", "fail") for cell in sweep.cells)
    return {
        "first_bad": first and {"nodes": [first["case"]], **first},
        "finding": sweep.sentence(),
        "status": "wrong" if first else "ok" if ran else "failed",
        "cases": [row(cell) for cell in sweep.cells],
        "errors": sweep.problems
        or ([] if ran else ["The device supports none of these variants."]),
    }


def show(report: dict[str, Any]) -> None:
    cells = report["cases"]
    matrix: dict[str, list[str | Text]] = {}
    for cell in cells:
        matrix.setdefault(cell["case"], [cell["case"]]).append(MARKS.get(cell["status"], "-"))
    columns = [cell["variant"] for cell in cells if cell["case"] == cells[0]["case"]]
    terminal.table(["case", *(name.replace(" ", "\n") for name in columns)], matrix.values())
    if failures := [cell for cell in cells if cell["status"] == "fail"]:
        rows = (
            [c["case"], c["variant"], f"{c['expected']:.6g}", f"{c['actual']:.6g}", c["detail"]]
            for c in failures[:MOST_FAILURES_SHOWN]
        )
        out.print()
        headers = ["case", "variant", "expected", "actual", "what is wrong"]
        terminal.table(headers, rows, right=["expected", "actual"])
        if len(failures) > MOST_FAILURES_SHOWN:
            out.print(f"--json has the other {len(failures) - MOST_FAILURES_SHOWN}.")
    out.print()
    terminal.paragraph(report["finding"], style="bold")
