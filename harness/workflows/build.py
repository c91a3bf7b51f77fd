"""`bench build`: the built-in GLSL to edit, and a profile's shader variants as .spv files."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from backend.compiling.shader_sources import read_sources, write_sources
from backend.errors import InputError, ToolError, UnsupportedError
from backend.planning.planner import write_shaders
from device_profiles import Profile
from harness.devices import rehearsal_gpu
from harness.preflight import preflight
from harness.request.options import DEFAULT_SHADER_FOLDER, Options
from harness.request.values import shape_text
from harness.request.variants import axis_values, expand, file_name, shaders_name
from harness.support.files import make_folder, name_part


@dataclass(frozen=True)
class BuiltVariant:
    columns: dict[str, Any]  # which model and variant, as results spell them
    folder: Path
    files: list[Path]
    unsupported: str = ""  # the reason

    def as_json(self) -> dict[str, Any]:
        status = "unsupported" if self.unsupported else "ok"
        return {**self.columns, "status": status, "reason": self.unsupported, "files": self.files}


def write_builtin_sources(folder: Path) -> list[Path]:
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


def build_variants(options: Options, profile: Profile) -> Iterator[BuiltVariant]:
    """Each variant as it is written. Raises at the end if the profile supports none."""
    axes, out = options.axes, options.out or DEFAULT_SHADER_FOLDER
    gpu, models = rehearsal_gpu(profile, None), preflight(options).models
    make_folder(out, "--out")
    any_built = False
    for source, shapes, model in models:
        sizes = ["x".join(map(str, shape)) for shape in shapes.values() if len(options.shapes) > 1]
        for variant in expand(axes, profile, gpu, model.has_integer_layers):
            folder = out / "-".join([name_part(source.name), *sizes]) / file_name(variant, axes)
            columns = {"model": source.name, "shape": shape_text(shapes), **axis_values(variant)}
            columns["shaders"] = shaders_name(variant.shaders, axes)
            try:
                files = write_shaders(model, variant, folder)
            except UnsupportedError as error:
                yield BuiltVariant(columns, folder, [], str(error))
            except OSError as error:
                raise InputError(f"Cannot write to {folder}: {error.strerror}.") from error
            else:
                any_built = True
                yield BuiltVariant(columns, folder, files)
    if not any_built:
        raise ToolError(f"The {profile.name} profile supports none of these variants.")
