"""Which samples to score, and how their images become a model's input."""

import math
from collections.abc import Sequence
from dataclasses import MISSING, dataclass, replace
from typing import Any

from backend.errors import InputError
from harness.request.completion import one_of
from harness.request.schema import ValueType, option
from harness.request.values import FLAG, PATH, PathLike

Numbers = str | float | Sequence[float]

# The mean and standard deviation of each preset, for pixels from 0 to 1.
PRESETS = {
    "imagenet": ((0.485, 0.456, 0.406), (0.229, 0.224, 0.225)),
    "unit": ((0.0,), (1.0,)),
    "signed": ((0.5,), (0.5,)),
    "raw": ((0.0,), (1 / 255,)),
}
INTERPOLATIONS = ("bilinear", "bicubic", "nearest")
STRETCH = "stretch"
LARGEST_SIDE = 8192
SMALLEST_STD = 1e-4  # pixels then still fit in half precision
NUMBERS = ValueType(str, python=Numbers, toml=Any)
SAMPLES = replace(PATH, parse=lambda _, given: given, python=Any)  # in Python, a Dataset too


def _option(type: ValueType, metavar: str | None, help: str, **more: Any) -> Any:
    return option(type, metavar, help, suite="model", **more)


@dataclass(frozen=True)
class Dataset:
    """The fields are the options of `bench run`. Those from `preprocess` on are for images."""

    path: PathLike = _option(
        SAMPLES,
        "PATH",
        "Score top-1 and top-5 on an .npz, a folder of images, or a labels CSV.",
        name="dataset",
        default=MISSING,
    )
    labels: PathLike | None = _option(
        PATH, "FILE.csv", "Each image's file and label, in place of class subfolders."
    )
    classes: PathLike | None = _option(
        PATH, "FILE", "The class names in the model's order, one a line."
    )
    limit: int | None = _option(
        ValueType(int), "N", "Score only N samples, the same ones every time."
    )
    preprocess: str | None = _option(
        ValueType(str, complete=one_of(PRESETS)),
        "NAME",
        "imagenet (the default), unit (0 to 1), signed (-1 to 1) or raw (0 to 255).",
    )
    mean: Numbers | None = _option(NUMBERS, "R,G,B", "Subtracted from pixels that run from 0 to 1.")
    std: Numbers | None = _option(NUMBERS, "R,G,B", "What the pixels are then divided by.")
    resize: int | str | None = _option(
        ValueType(str, python=int | str, toml=Any),
        "N",
        "The shorter side before the centre crop, or stretch. Default: the input's.",
    )
    interpolation: str | None = _option(
        ValueType(str, complete=one_of(INTERPOLATIONS)),
        "NAME",
        "bilinear (the default), bicubic or nearest.",
    )
    bgr: bool = _option(FLAG, None, "The model takes blue first.", default=False)

    def __post_init__(self) -> None:
        if self.limit is not None and self.limit < 1:
            raise InputError("--limit takes a number of samples, from 1.")
        _check_one_of("--preprocess", self.preprocess, tuple(PRESETS))
        _check_one_of("--interpolation", self.interpolation, INTERPOLATIONS)
        side = str(self.resize)
        if self.resize not in (None, STRETCH) and not (
            side.isdecimal() and len(side) < 10 and 0 < int(side) <= LARGEST_SIDE
        ):
            raise InputError(f"--resize takes {STRETCH} or 1 to {LARGEST_SIDE}, not '{side}'.")
        mean, std = self.normalization()
        if min(std) < SMALLEST_STD:
            raise InputError(f"--std takes numbers above 0, from {SMALLEST_STD:g}.")
        if max(mean) > 1:
            raise InputError("--mean and --std are for pixels from 0 to 1. Divide both by 255.")

    def normalization(self) -> tuple[tuple[float, ...], tuple[float, ...]]:
        """The mean and standard deviation: one for all channels, or red's, green's and blue's."""
        mean, std = PRESETS[self.preprocess or "imagenet"]
        return (
            mean if self.mean is None else _numbers("--mean", self.mean),
            std if self.std is None else _numbers("--std", self.std),
        )

    def given(self, *options: str) -> list[str]:
        """Those of the named options that were set, as the user would type them."""
        values = {name: getattr(self, name) for name in options}
        return [f"--{name}" for name, v in values.items() if v is not None and v is not False]


def parse_dataset(dataset: PathLike | Dataset | None, **options: Any) -> Dataset | None:
    if isinstance(dataset, Dataset):
        return replace(dataset, **options)
    choice = Dataset(dataset or "", **options)
    if dataset is None and (stray := choice.given(*options)):
        raise InputError(f"{stray[0]} needs --dataset.")
    return None if dataset is None else choice


def _check_one_of(flag: str, value: str | None, allowed: Sequence[str]) -> None:
    if value is not None and value not in allowed:
        raise InputError(f"{flag} takes {', '.join(allowed)}, not '{value}'.")


def _numbers(flag: str, given: Numbers) -> tuple[float, ...]:
    items = given.split(",") if isinstance(given, str) else given
    try:
        values = tuple(map(float, items)) if isinstance(items, Sequence) else (float(items),)
    except ValueError:
        values = ()
    if len(values) not in (1, 3) or not all(map(math.isfinite, values)):
        raise InputError(f"{flag} takes one number, or three such as 0.5,0.5,0.5, not '{given}'.")
    return values
