"""bench diagnose"""

from pathlib import Path
from typing import Annotated

import typer

from harness.cli.commands import shared_options as shared
from harness.measuring.budget import QUICK
from harness.request.options import DEFAULT_RESULTS, Options, parse_axes, parse_shapes

EXAMPLES = """\b
Examples:
  bench diagnose                                  try the device on single ops
  bench diagnose model.onnx --precision mediump   find the first wrong layer
  bench diagnose model.onnx --max-error 0.01      which layers need fp32?
"""


def command(
    model: Annotated[
        str | None,
        typer.Argument(
            metavar="MODEL", help="A file or a built-in name. Left out, the device is checked."
        ),
    ] = None,
    device: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="A profile name, a serial or host, as for bench run."),
    ] = None,
    profile: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="A profile or TOML file in place of the matched one."),
    ] = None,
    precision: shared.Precision = None,
    storage: shared.Storage = None,
    workgroup: shared.Workgroup = None,
    tiling: shared.Tiling = None,
    robust: shared.Robust = None,
    precise: shared.Precise = None,
    shaders: shared.Shaders = None,
    tuning: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The tuning that a wrong run used.")
    ] = None,
    emulate_mediump: shared.EmulateMediump = False,
    input: Annotated[
        Path | None, typer.Option(metavar="FILE.npz", help="The input that gives the wrong result.")
    ] = None,
    shape: shared.Shape = None,
    max_error: Annotated[
        float | None,
        typer.Option(
            metavar="ERROR",
            help="Find the layers to keep in fp32 so that mediump, or --precision, meets this.",
        ),
    ] = None,
    repeats: Annotated[
        int | None,
        typer.Option(
            metavar="N", min=1, max=10_000, help="Runs of each load. Default: 32, fewer if slow."
        ),
    ] = None,
    loads: Annotated[
        int,
        typer.Option(metavar="N", min=1, help="Loads of each plan, for faults of only some loads."),
    ] = 1,
    workaround: Annotated[bool, typer.Option(help="Search for a workaround.")] = True,
    reproducer: Annotated[bool, typer.Option(help="Write a reproducer of a fault.")] = True,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="A new folder for the files. Default: under --results."),
    ] = None,
    results: shared.Results = DEFAULT_RESULTS,
    json_output: shared.Json = False,
) -> None:
    """Find the first wrong layer, its pattern and a workaround.

    With no model, checks the device on single ops.
    """
    options = Options(
        models=() if model is None else (model,),
        axes=parse_axes(
            precision, storage, workgroup, tiling, robust, emulate_mediump, precise, shaders
        ),
        budget=QUICK,
        device=device,
        profile=profile,
        input=input,
        shapes=parse_shapes(shape),
        results=results,
        max_error=max_error,
    )
    from harness.cli import terminal
    from harness.cli.progress import progress_line
    from harness.workflows.diagnose import model_text, sweep_text
    from harness.workflows.diagnose.diagnose import Effort, diagnose

    effort, console = Effort(repeats, loads, workaround, reproducer), terminal.console(json_output)
    with progress_line() as line:
        report = diagnose(options, effort, out, tuning, line)
    (sweep_text if model is None else model_text).show(report, console)
    console.print(f"Loads on the device: {report['device_runs']}")
    for problem in report["errors"]:
        terminal.paragraph(f"error: {problem}", to=terminal.err)
    if json_output:
        terminal.print_json(report)
    failing = ("wrong", "imprecise") if max_error else ("wrong",)
    raise typer.Exit(3 if report["errors"] else int(report["status"] in failing))
