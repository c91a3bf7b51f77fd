"""The options of `bench run` that make a harness.datasets.Dataset."""

from pathlib import Path
from typing import Annotated, Any

import typer


def _option(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text, rich_help_panel="Task accuracy")


Samples = Annotated[
    Path | None,
    _option("PATH", "Score top-1 and top-5 on an .npz, a folder of images, or a labels CSV."),
]
Labels = Annotated[
    Path | None, _option("FILE.csv", "Each image's file and label, in place of class subfolders.")
]
Classes = Annotated[
    Path | None, _option("FILE", "The class names in the model's order, one a line.")
]
Limit = Annotated[int | None, _option("N", "Score only N samples, the same ones every time.")]
Preprocess = Annotated[
    str | None,
    _option("NAME", "imagenet (the default), unit (0 to 1), signed (-1 to 1) or raw (0 to 255)."),
]
Mean = Annotated[str | None, _option("R,G,B", "Subtracted from pixels that run from 0 to 1.")]
Std = Annotated[str | None, _option("R,G,B", "What the pixels are then divided by.")]
Resize = Annotated[
    str | None,
    _option("N", "The shorter side before the centre crop, or stretch. Default: the input's."),
]
Interpolation = Annotated[
    str | None, _option("NAME", "bilinear (the default), bicubic or nearest.")
]
Bgr = Annotated[
    bool, typer.Option("--bgr", help="The model takes blue first.", rich_help_panel="Task accuracy")
]
