"""bench tune"""

import math
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from backend.errors import InputError, ToolError
from harness.cli.commands import shared_options as shared
from harness.request.options import (
    DEFAULT_MAX_WAIT_S,
    DEFAULT_TUNINGS,
    Options,
    parse_axes,
    parse_budget,
    parse_shapes,
)
from harness.support.disk import is_disk_full

EXAMPLES = """\b
Examples:
  bench tune model.onnx                 `bench run` then uses what it finds
  bench tune model.onnx --precision mediump --seconds 600
  bench tune model.onnx --seconds 0     confirm what an earlier search found
"""
# Timed work for each plan in the confirmation. It tells a gain of about 5% from none.
CONFIRM_S = 1.5
WARMUP_S = 0.6  # the search has just warmed the GPU


def command(
    models: Annotated[list[str], typer.Argument(metavar="MODEL", help="Files or built-in names.")],
    device: Annotated[
        str | None, typer.Option(metavar="NAME", help="As for bench run, but only one device.")
    ] = None,
    profile: Annotated[str | None, typer.Option(metavar="NAME", help="As for bench run.")] = None,
    precision: shared.Precision = None,
    storage: Annotated[
        list[str] | None, typer.Option(metavar="LIST", help="buffer, texture. Default: both.")
    ] = None,
    workgroup: Annotated[
        list[str] | None,
        typer.Option(metavar="LIST", help="Hold every layer to this size. Default: search them."),
    ] = None,
    tiling: Annotated[
        str | None, typer.Option(metavar="NAME", help="optimal or linear. Default: the profile's.")
    ] = None,
    robust: shared.Robust = None,
    shaders: shared.Shaders = None,
    precise: shared.Precise = None,
    input: Annotated[
        Path | None, typer.Option(metavar="FILE.npz", help="What candidates are checked on.")
    ] = None,
    shape: shared.Shape = None,
    seconds: Annotated[
        float,
        typer.Option(metavar="S", help="For each model. Confirming is never cut short."),
    ] = 150,
    processes: Annotated[
        int, typer.Option(metavar="N", help="Runner processes that confirm; each loads every plan.")
    ] = 3,
    fresh: Annotated[bool, typer.Option("--fresh", help="Forget earlier searches.")] = False,
    max_wait: Annotated[
        float, typer.Option(metavar="S", help="For a phone to cool, before each confirmation.")
    ] = DEFAULT_MAX_WAIT_S,
    tunings: Annotated[
        Path, typer.Option(metavar="DIR", help="The folder of tunings, which can be committed.")
    ] = DEFAULT_TUNINGS,
    json_output: shared.Json = False,
) -> None:
    """Search the device for each layer's fastest right kernel.

    Keeps the winners only if the whole model is faster with them. `bench run` then uses them.
    Run it again to go on searching.
    """
    if not 0 <= seconds < math.inf:
        raise InputError(f"--seconds takes 0 or more, not {seconds:g}.")
    axes = parse_axes(
        precision, storage, workgroup, tiling, robust, precise=precise, shaders=shaders
    )
    if len(axes.tiling) > 1:
        raise InputError("bench tune takes one --tiling at a time.")
    options = Options(
        models=tuple(models),
        axes=axes,
        budget=replace(parse_budget(False, CONFIRM_S, processes), max_warmup_s=WARMUP_S),
        device=device,
        profile=profile,
        input=input,
        shapes=parse_shapes(shape),
        max_wait_s=max_wait,
    )
    from harness.cli import terminal
    from harness.cli.printing import tune as text
    from harness.cli.progress import progress_line
    from harness.workflows.tune.tuner import Tuner

    tuner, errors = Tuner(options, tunings, seconds, fresh), []
    try:
        with progress_line() as line:
            tuner.run(line)
    except (ToolError, InputError, KeyboardInterrupt) as error:
        if not tuner.started or (isinstance(error, InputError) and not is_disk_full(error)):
            raise
        errors.append(f"{str(error) or 'Interrupted.'} The same command goes on from here.")
    statuses = {result.status for result in tuner.results if result.asked}
    if not errors and ("failed" in statuses or statuses == {"unsupported"}):
        errors.append("Not every variant could be tuned.")
    text.show(tuner.results, terminal.console(json_output))
    for problem in errors:
        terminal.paragraph(f"error: {problem}", to=terminal.err)
    if json_output:
        gpu, rows = tuner.setup.gpu, [text.as_json(result) for result in tuner.results]
        facts = {"device": tuner.setup.device.name, "gpu": gpu.name, "driver": gpu.driver}
        terminal.print_json({**facts, "results": rows, "errors": errors})
    raise typer.Exit(3 if errors else int("wrong" in statuses))
