"""bench compare"""

from contextlib import suppress
from itertools import zip_longest
from pathlib import Path
from typing import Annotated

import typer

from backend.errors import InputError
from harness.commands import shared_options as shared
from harness.options import DEFAULT_RESULTS

EXAMPLES = """\b
Examples:
  bench compare highp mediump
  bench compare workgroup=32 workgroup=64
  bench compare highp mediump --run previous
  bench compare builtin my-kernels
  bench compare previous latest
"""


def command(
    a: Annotated[str, typer.Argument(metavar="A", help="The baseline: a variant or a run.")],
    b: Annotated[str, typer.Argument(metavar="B", help="What is compared with it.")],
    run: Annotated[
        str | None,
        typer.Option(
            "--run", metavar="RUN", help="The run that holds the two variants. Default: the latest."
        ),
    ] = None,
    results: shared.Results = DEFAULT_RESULTS,
    json_output: shared.Json = False,
) -> None:
    """Compare two variants, or two runs.

    Gives B's time over A's, its 95% interval, a verdict and the cost in accuracy. Separate runs
    did not take turns, so they get a wider interval. Exits 1 if either side gave a wrong answer.
    """
    from harness import terminal
    from reports import layers
    from reports.cases import groups, labels
    from reports.comparison import compare_runs, compare_variants, is_variant
    from reports.store import open_run

    a, b = _with_axes(a, b, results, run)
    moved: list[layers.Layer | None] = []
    if is_variant(a) or is_variant(b):
        opened = open_run(results, run)
        comparisons = compare_variants(opened, a, b)
        group_of = {case.case: group for group in groups(opened) for case in group.cases}
        moved = [layers.behind(group_of[each.case_b.case], each) for each in comparisons]
    elif run is not None:
        raise InputError(f"--run goes with two variants, and '{a}' and '{b}' name none.")
    else:
        comparisons = compare_runs(open_run(results, a), open_run(results, b))

    console = terminal.console(json_output)
    heading = ""
    rows = []
    for comparison, layer in zip_longest(comparisons, moved):
        case, times = comparison.case_b, comparison.times
        above, heading = heading, f"{case.model} ({case.shape}) on {case.device}"
        if heading != above:
            terminal.paragraph(heading, style="bold", to=console)
        terminal.paragraph(comparison.sentence(), indent=2, to=console)
        facts = [comparison.verdict]
        if times:
            interval = f"{times.low:.3f} to {times.high:.3f}" if times.bounded else "no interval"
            facts.append(f"ratio {times.ratio:.3f} ({interval}), {comparison.rounds} rounds")
        if not comparison.interleaved:
            facts.append("separate runs, so the interval is wider")
        if comparison.changed:
            facts.append(f"changed: {', '.join(comparison.changed)}")
        facts += dict.fromkeys(labels(comparison.case_a) + labels(case))
        terminal.paragraph("; ".join(facts), indent=4, to=console)
        if layer:
            terminal.paragraph(layer.sentence(), indent=4, to=console)
        rows.append({**comparison.as_json(), "layer": layer and layer.row.nodes})
    if json_output:
        terminal.print_json({"comparisons": rows})
    raise typer.Exit(int(any(comparison.verdict == "wrong" for comparison in comparisons)))


def _with_axes(a: str, b: str, results: Path, run: str | None) -> tuple[str, str]:
    """`builtin mine` as `shaders=builtin shaders=mine`, also if typed as for `bench run`."""
    from harness.files import name_part
    from reports.cases import OWN_CODE
    from reports.store import StoreError, open_run

    names = [name_part(Path(text).name.removesuffix(".toml")) for text in (a, b)]
    with suppress(StoreError):  # then they may name runs, and otherwise it is raised again
        held = open_run(results, run).results
        for axis in OWN_CODE:
            values = set(held[axis])
            if len(values) > 1 and set(names) <= values:
                return f"{axis}={names[0]}", f"{axis}={names[1]}"
    return a, b
