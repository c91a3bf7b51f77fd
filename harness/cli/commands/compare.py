"""bench compare"""

from pathlib import Path

from harness.cli.commands import RESULTS, Reply, argument, option

EXAMPLES = """\b
Examples:
  bench compare highp mediump
  bench compare workgroup=32 workgroup=64
  bench compare highp mediump --run previous
  bench compare builtin my-kernels
  bench compare previous latest
"""


def command(
    a: str = argument("A", "The baseline: a variant or a run.", ...),
    b: str = argument("B", "What is compared with it.", ...),
    run: str | None = option(
        "--run RUN", "The run that holds the two variants. Default: the latest."
    ),
    results: Path = RESULTS,
) -> Reply:
    """Compare two variants, or two runs.

    Gives B's time over A's, its 95% interval, a verdict and the cost in accuracy. Separate runs
    did not take turns, so they get a wider interval. Exits 1 if either side gave a wrong answer.
    """
    from harness.cli import terminal
    from harness.workflows.compare import compare_named
    from reports.analysis.cases import labels

    compared = compare_named(a, b, results, run)
    heading = ""
    for comparison, layer in compared:
        case, times = comparison.case_b, comparison.times
        above, heading = heading, f"{case.model} ({case.shape}) on {case.device}"
        if heading != above:
            terminal.paragraph(heading, style="bold")
        terminal.paragraph(comparison.sentence(), indent=2)
        facts = [comparison.verdict]
        if times and not comparison.emulated:
            interval = f"{times.low:.3f} to {times.high:.3f}" if times.bounded else "no interval"
            facts.append(f"ratio {times.ratio:.3f} ({interval}), {comparison.rounds} rounds")
        if not comparison.interleaved:
            facts.append("separate runs, so the interval is wider")
        if comparison.changed:
            facts.append(f"changed: {', '.join(comparison.changed)}")
        facts += dict.fromkeys(labels(comparison.case_a) + labels(case))
        terminal.paragraph("; ".join(facts), indent=4)
        if layer:
            terminal.paragraph(layer.sentence(), indent=4)
    return Reply(
        lambda: {"comparisons": [one.as_json() for one in compared]},
        int(any(one.comparison.verdict == "wrong" for one in compared)),
    )
