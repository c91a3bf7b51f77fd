"""bench build"""

from pathlib import Path
from typing import Annotated, Any

import typer

from backend.errors import InputError, ToolError, UnsupportedError
from harness.commands import shared_options as shared
from harness.options import parse_axes, parse_shapes, shape_text

EXAMPLES = """\b
Examples:
  bench build --profile pixel10 --out shaders-pixel10
  bench build model.onnx --profile pixel9 --precision highp,mediump --out spv
"""


def command(
    models: shared.Models = None,
    profile: Annotated[
        str, typer.Option(metavar="NAME", help="A profile or TOML file to build for.")
    ] = "generic",
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="Files go to DIR/MODEL/VARIANT/.")
    ] = Path("bench-shaders"),
    precision: shared.Precision = None,
    storage: shared.Storage = None,
    workgroup: shared.Workgroup = None,
    tiling: shared.Tiling = None,
    robust: shared.Robust = None,
    emulate_mediump: shared.EmulateMediump = False,
    shape: shared.Shape = None,
    json_output: shared.Json = False,
) -> None:
    """Write a profile's shader variants as .spv files.

    It needs no device: the limits are the profile's.
    """
    axes = parse_axes(precision, storage, workgroup, tiling, robust, emulate_mediump)
    points = parse_shapes(shape)

    from backend.onnx_import import load_model
    from backend.planner import write_shaders
    from device_profiles import load_profile
    from harness import terminal
    from harness.devices import rehearsal_gpu
    from harness.files import make_folder, name_part
    from harness.variants import axis_values, expand, file_name, target_for
    from harness.workloads import find_models

    chosen = load_profile(profile)
    gpu = rehearsal_gpu(chosen, None)
    loaded = [
        (source.name, shape_text(shapes), load_model(source.path, shapes))
        for source in find_models(models or ())
        for shapes in points
    ]
    make_folder(out, "--out")
    rows: list[dict[str, Any]] = []
    console = terminal.console(json_output)
    for name, point, model in loaded:
        sizes = [given.rpartition("=")[2] for given in point.split(",") if len(points) > 1]
        for variant in expand(axes, chosen, gpu):
            folder = out / "-".join([name_part(name), *sizes]) / file_name(variant)
            row: dict[str, Any] = {"model": name, "shape": point, **axis_values(variant)}
            try:
                files = write_shaders(model, variant, target_for(chosen, gpu), folder)
            except UnsupportedError as error:
                rows.append({**row, "status": "unsupported", "reason": str(error), "files": []})
                console.print(f"{folder}: unsupported. {error}")
            except OSError as error:
                raise InputError(f"Cannot write to {folder}: {error.strerror}.") from error
            else:
                rows.append({**row, "status": "ok", "reason": "", "files": files})
                console.print(f"{folder}: {len(files)} shaders")
    if not any(row["status"] == "ok" for row in rows):
        raise ToolError(f"The {chosen.name} profile supports none of these variants.")
    if json_output:
        terminal.print_json({"profile": chosen.name, "variants": rows})
