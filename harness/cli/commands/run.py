"""bench run"""

from pathlib import Path
from typing import Annotated

import typer

from harness.cli.commands import dataset_options as data
from harness.cli.commands import shared_options as shared
from harness.datasets import parse_dataset
from harness.request.options import (
    DEFAULT_MAX_WAIT_S,
    DEFAULT_RESULTS,
    Options,
    parse_axes,
    parse_budget,
    parse_shapes,
    parse_tunings,
)

EXAMPLES = """\b
Examples:
  bench run model.onnx --input photo.npz
  bench run mobilenet_v2 --precision mediump --workgroup 32,64,128
  bench run model.onnx --shape x=1x3x128x128 --shape x=1x3x256x256
  bench run --device host --profile pixel10 --quick
  bench run mobilenet_v2 --precision mediump --sustained 5
  bench run model.onnx --shaders builtin,my-kernels
  bench run model.onnx --runtime builtin,executorch.toml
"""


def command(
    models: shared.Models = None,
    device: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="A profile name, a serial, host or all. Default: the one attached phone, "
            "or the host if there is none.",
        ),
    ] = None,
    profile: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="A profile or TOML file to use in place of the matched one. On the host, "
            "this rehearses its settings and limits.",
        ),
    ] = None,
    precision: shared.Precision = None,
    storage: shared.Storage = None,
    workgroup: shared.Workgroup = None,
    tiling: shared.Tiling = None,
    robust: shared.Robust = None,
    shaders: shared.Shaders = None,
    runtime: shared.Runtime = None,
    precise: shared.Precise = None,
    emulate_mediump: shared.EmulateMediump = False,
    input: Annotated[
        Path | None,
        typer.Option(metavar="FILE.npz", help="Arrays by input name. Default: seeded noise."),
    ] = None,
    shape: shared.Shape = None,
    max_error: Annotated[
        float | None,
        typer.Option(
            metavar="ERROR",
            help="Exit 1 if max_rel_error is above this. Left out, above 0.05 is only marked.",
        ),
    ] = None,
    quick: Annotated[
        bool, typer.Option("--quick", help="Few samples: the full check, but rough times.")
    ] = False,
    seconds: Annotated[
        float | None,
        typer.Option(metavar="S", help="The most timed work for each variant. Default: 4.5."),
    ] = None,
    processes: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            help="The most runner processes; each loads every variant. Default: 4; 1 on PowerVR.",
        ),
    ] = None,
    sustained: Annotated[
        float | None,
        typer.Option(
            metavar="MINUTES", help="Run each variant alone for this long, to see it throttle."
        ),
    ] = None,
    max_wait: Annotated[
        float,
        typer.Option(
            metavar="S", help="The most waiting, for each model, for a phone to cool or charge."
        ),
    ] = DEFAULT_MAX_WAIT_S,
    tunings: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="What bench tune found. Default: bench-tunings."),
    ] = None,
    untuned: Annotated[bool, typer.Option("--untuned", help="Use no tuning.")] = False,
    results: shared.Results = DEFAULT_RESULTS,
    save_outputs: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Save each variant's outputs as an .npz.")
    ] = None,
    dataset: data.Samples = None,
    labels: data.Labels = None,
    classes: data.Classes = None,
    limit: data.Limit = None,
    preprocess: data.Preprocess = None,
    mean: data.Mean = None,
    std: data.Std = None,
    resize: data.Resize = None,
    interpolation: data.Interpolation = None,
    bgr: data.Bgr = False,
    json_output: shared.Json = False,
) -> None:
    """Measure and check the variants of models.

    Builds, pushes, measures, checks against onnxruntime, stores and reports. Each LIST is
    comma-separated, and lists multiply.
    """
    options = Options(
        models=tuple(models or ()),
        axes=parse_axes(
            precision,
            storage,
            workgroup,
            tiling,
            robust,
            emulate_mediump,
            precise,
            shaders,
            runtime,
        ),
        budget=parse_budget(quick, seconds, processes),
        device=device,
        profile=profile,
        input=input,
        shapes=parse_shapes(shape),
        save_outputs=save_outputs,
        results=results,
        quick=quick,
        max_error=max_error,
        max_wait_s=max_wait,
        sustained_minutes=sustained,
        tunings=parse_tunings(tunings, untuned),
        dataset=parse_dataset(
            dataset,
            labels=labels,
            classes=classes,
            limit=limit,
            preprocess=preprocess,
            mean=mean,
            std=std,
            resize=resize,
            interpolation=interpolation,
            bgr=bgr,
        ),
    )
    from harness.cli.printing.run import outcome_json, print_outcome
    from harness.cli.progress import progress_line
    from harness.cli.terminal import console, print_json
    from harness.workflows.run.benchmark import benchmark

    with progress_line() as line:
        outcome = benchmark(options, line)
    print_outcome(outcome, console(json_output))
    if json_output:
        print_json(outcome_json(outcome))
    raise typer.Exit(outcome.exit_status(strict_error_budget=max_error is not None))
