"""bench build"""

import shlex
from typing import Any

from harness.cli.commands import MODELS, Reply, with_options
from harness.request.parsing import make_options

EXAMPLES = """\b
Examples:
  bench build --profile pixel10 --out shaders-pixel10
  bench build model.onnx --profile pixel9 --precision highp,mediump --out spv
  bench build --sources my-kernels                  the GLSL, to edit
  bench build model.onnx --shaders my-kernels       does it compile?
"""


@with_options("build")
def command(models: list[str] | None = MODELS, **given: Any) -> Reply:
    """Write a profile's shader variants as .spv files, or the sources.

    It needs no device: the limits are the profile's.
    """
    options = make_options("build", models, given)
    from device_profiles import load_profile
    from harness.cli import terminal
    from harness.workflows.build import build_variants, write_builtin_sources

    folder = options.sources
    profile = load_profile("generic" if options.profile is None else options.profile)
    sources, variants = write_builtin_sources(folder) if folder else [], []
    if folder:
        terminal.out.print(f"{folder}: {len(sources)} source files. Edit some, and then:")
        terminal.out.print(f"  bench run MODEL --shaders {shlex.quote(f'builtin,{folder}')}")
    if models or options.out or not folder:
        for built in build_variants(options, profile):
            variants.append(built.as_json())
            said = built.unsupported and f"unsupported. {built.unsupported}"
            terminal.out.print(f"{built.folder}: {said or f'{len(built.files)} shaders'}")
    return Reply(lambda: {"profile": profile.name, "sources": sources, "variants": variants})
