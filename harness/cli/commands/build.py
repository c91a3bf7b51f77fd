"""bench build"""

import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

from backend.errors import InputError, ToolError, UnsupportedError
from harness.cli.commands import shared_options as shared
from harness.request.options import Axes, Shapes, parse_axes, parse_shapes, shape_text

EXAMPLES = """\b
Examples:
  bench build --profile pixel10 --out shaders-pixel10
  bench build model.onnx --profile pixel9 --precision highp,mediump --out spv
  bench build --sources my-kernels                  the GLSL, to edit
  bench build model.onnx --shaders my-kernels       does it compile?
"""
DEFAULT_OUT = Path("bench-shaders")


def command(
    models: shared.Models = None,
    profile: Annotated[
        str, typer.Option(metavar="NAME", help="A profile or TOML file to build for.")
    ] = "generic",
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR", help=f"Files go to DIR/MODEL/VARIANT/. Default: {DEFAULT_OUT}."
        ),
    ] = None,
    sources: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR",
            help="Write the built-in GLSL here, to edit for --shaders. With no MODEL and no "
            "--out, nothing is compiled.",
        ),
    ] = None,
    precision: shared.Precision = None,
    storage: shared.Storage = None,
    workgroup: shared.Workgroup = None,
    tiling: shared.Tiling = None,
    robust: shared.Robust = None,
    shaders: shared.Shaders = None,
    precise: shared.Precise = None,
    emulate_mediump: shared.EmulateMediump = False,
    shape: shared.Shape = None,
    json_output: shared.Json = False,
) -> None:
    """Write a profile's shader variants as .spv files, or the sources.

    It needs no device: the limits are the profile's.
    """
    axes = parse_axes(
        precision, storage, workgroup, tiling, robust, emulate_mediump, precise, shaders
    )
    points = parse_shapes(shape)

    from device_profiles import load_profile
    from harness.cli import terminal

    console = terminal.console(json_output)
    result: dict[str, Any] = {"profile": load_profile(profile).name, "sources": [], "variants": []}
    if sources:
        result["sources"] = _write_sources(sources)
        console.print(f"{sources}: {len(result['sources'])} source files. Edit some, and then:")
        console.print(f"  bench run MODEL --shaders {shlex.quote(f'builtin,{sources}')}")
    if models or out or not sources:
        for folder, row in _build(models or [], points, axes, profile, out or DEFAULT_OUT):
            result["variants"].append(row)
            said = (
                f"unsupported. {row['reason']}" if row["reason"] else f"{len(row['files'])} shaders"
            )
            console.print(f"{folder}: {said}")
        if not any(row["status"] == "ok" for row in result["variants"]):
            raise ToolError(f"The {result['profile']} profile supports none of these variants.")
    if json_output:
        terminal.print_json(result)


def _write_sources(folder: Path) -> list[Path]:
    from backend.compiling.shader_sources import read_sources, write_sources

    builtin = read_sources()
    try:
        for name, source in builtin.items():
            if (folder / name).exists() and (folder / name).read_bytes() != source.text:
                raise InputError(
                    f"{folder / name} differs from the built-in file, and would be overwritten. "
                    "Give --sources another folder."
                )
        return write_sources(builtin, folder)
    except OSError as error:
        raise InputError(f"Cannot write to {folder} (--sources): {error.strerror}.") from error


def _build(
    models: list[str], points: tuple[Shapes, ...], axes: Axes, profile: str, out: Path
) -> Iterator[tuple[Path, dict[str, Any]]]:
    """Each variant's folder, and its row of the JSON."""
    from backend.onnx_import import load_model
    from backend.planning.planner import write_shaders
    from device_profiles import load_profile
    from harness.devices import rehearsal_gpu
    from harness.request.precise import check_precise
    from harness.request.variants import axis_values, expand, file_name, shaders_name
    from harness.support.files import make_folder, name_part
    from harness.workloads import find_models

    chosen = load_profile(profile)
    gpu = rehearsal_gpu(chosen, None)
    loaded = [
        (source.name, shape_text(shapes), load_model(source.path, shapes))
        for source in find_models(models)
        for shapes in points
    ]
    check_precise(axes.precise, [model for _, _, model in loaded])
    make_folder(out, "--out")
    for name, point, model in loaded:
        sizes = [given.rpartition("=")[2] for given in point.split(",") if len(points) > 1]
        for variant in expand(axes, chosen, gpu):
            folder = out / "-".join([name_part(name), *sizes]) / file_name(variant, axes)
            row: dict[str, Any] = {"model": name, "shape": point, **axis_values(variant)}
            row["shaders"] = shaders_name(variant.shaders, axes)
            try:
                files = write_shaders(model, variant, folder)
                row |= {"status": "ok", "reason": "", "files": files}
            except UnsupportedError as error:
                row |= {"status": "unsupported", "reason": str(error), "files": []}
            except OSError as error:
                raise InputError(f"Cannot write to {folder}: {error.strerror}.") from error
            yield folder, row
