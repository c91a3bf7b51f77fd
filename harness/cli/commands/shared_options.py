"""Options that several commands take, each described once."""

from pathlib import Path
from typing import Annotated, Any

import typer


def _axis(name: str, values: str, help: str) -> Any:
    """A list, so that a repeated option adds to a comma list and does not silently replace it."""
    return typer.Option(name, metavar=values, help=help, show_default=False)


Models = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="MODEL",
        help="ONNX, .pte or .pt2 files, timm:NAME, or built-in names. Default: all built-in.",
        show_default=False,
    ),
]
Precision = Annotated[
    list[str] | None,
    _axis("--precision", "LIST", "fp32, highp, mediump, lowp, f16. Default: fp32,highp,mediump."),
]
Storage = Annotated[
    list[str] | None, _axis("--storage", "LIST", "buffer, texture. Default: the profile's.")
]
Workgroup = Annotated[
    list[str] | None,
    _axis("--workgroup", "LIST", "Invocations in a convolution's group. Default: the profile's."),
]
Tiling = Annotated[
    list[str] | None,
    _axis("--tiling", "LIST", "optimal, linear; for textures only. Default: the profile's."),
]
Robust = Annotated[
    list[str] | None,
    _axis("--robust", "LIST", "on, off: robustBufferAccess. Default: the profile's."),
]
Shaders = Annotated[
    list[str] | None,
    _axis("--shaders", "LIST", "builtin, or a folder whose files replace built-in kernels."),
]
Runtime = Annotated[
    list[str] | None,
    _axis("--runtime", "LIST", "builtin, or a TOML file that describes an outside program."),
]
Precise = Annotated[
    list[str] | None,
    _axis(
        "--precise",
        "NODE",
        "Keep this node in fp32 inside half variants. Repeat it for more. Default: the profile's.",
    ),
]
Shape = Annotated[
    list[str] | None,
    _axis("--shape", "NAME=1x128", "The shape of an input. Repeat it for a sweep."),
]
EmulateMediump = Annotated[
    bool,
    typer.Option(
        "--emulate-mediump",
        help="Lower mediump to real half arithmetic, to see its accuracy on any GPU with fp16.",
    ),
]
Results = Annotated[
    Path, typer.Option("--results", metavar="DIR", help="The folder of stored runs.")
]
Json = Annotated[
    bool, typer.Option("--json", help="Put one JSON object on stdout, and all else on stderr.")
]
