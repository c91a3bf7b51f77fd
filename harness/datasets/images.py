"""From an image file to one sample of a model's input: resize, centre crop, normalize."""

import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from backend.errors import InputError
from backend.ir.tensor import Tensor
from backend.user_files import GIB, check_file
from harness.models.inputs import describe
from harness.request.dataset import STRETCH, Dataset

MODES = {1: "L", 3: "RGB"}
LARGEST_FILE = GIB
LONGEST_SIDE = 65_536  # after resizing


class ImageReader:
    def __init__(self, dataset: Dataset, ports: Sequence[Tensor]) -> None:
        shape, self._dtype = ports[0].shape, ports[0].dtype
        is_pixels = len(ports) == 1 and self._dtype in (np.float32, np.float16, np.uint8, np.int8)
        if not (is_pixels and len(shape) == 4 and (shape[1] in MODES or shape[3] in MODES)):
            taken = ", ".join(describe(port.name, port.dtype, port.shape) for port in ports)
            raise InputError(
                "Images suit a model with one float or 8-bit input, NCHW or NHWC with 1 or 3 "
                f"channels. This one takes {taken}: give its samples as an .npz."
            )
        self._planar = shape[1] in MODES
        self._height, self._width, self._channels = (
            (*shape[2:], shape[1]) if self._planar else shape[1:]
        )
        self._dataset = dataset
        self._mean, self._std = (np.array(x, np.float32) for x in dataset.normalization())
        if self._dtype.kind != "f":
            if stray := dataset.given("preprocess", "mean", "std"):
                raise InputError(
                    f"{stray[0]} does not apply: the model takes pixels as {self._dtype}."
                )
        elif max(self._mean.size, self._std.size) > self._channels:
            raise InputError(
                "The model takes grey images, which ImageNet's three means do not suit. "
                "Give --preprocess unit, signed or raw, or one number each as --mean and --std."
            )

    def read(self, path: Path) -> np.ndarray:
        image = self._fit(_decode(path, MODES[self._channels]), path)
        pixels = np.asarray(image).reshape(self._height, self._width, self._channels)
        if self._dtype.kind == "f":
            pixels = (pixels / np.float32(255) - self._mean) / self._std
        elif self._dtype == np.int8:
            pixels = pixels.astype(np.int16) - 128
        if self._dataset.bgr:
            pixels = pixels[..., ::-1]
        return np.asarray(pixels.transpose(2, 0, 1) if self._planar else pixels, self._dtype)

    def _fit(self, image: Image.Image, path: Path) -> Image.Image:
        """Sizes and offsets round as torchvision's do, since published accuracies use those."""
        size, resize = (self._width, self._height), self._dataset.resize
        how = Image.Resampling[(self._dataset.interpolation or "bilinear").upper()]
        if resize == STRETCH:
            return image.resize(size, how)
        if resize is None:  # just large enough to cover the input
            target, side = max(zip(size, image.size, strict=True), key=lambda p: p[0] / p[1])
        else:
            target, side = int(resize), min(image.size)
        width, height = (length * target // side for length in image.size)
        if width < self._width or height < self._height:
            raise InputError(
                f"--resize {resize} makes '{path}' {width}x{height}, "
                f"which is smaller than the model's {self._width}x{self._height}."
            )
        if max(width, height) > LONGEST_SIDE:
            raise InputError(f"'{path}' is too long and thin to crop. Try --resize {STRETCH}.")
        left, top = round((width - self._width) / 2), round((height - self._height) / 2)
        return image.resize((width, height), how).crop((left, top, left + size[0], top + size[1]))


def _decode(path: Path, mode: str) -> Image.Image:
    try:
        check_file(path, LARGEST_FILE)
        # Pillow warns of large photographs and odd metadata. What matters is an error.
        with warnings.catch_warnings(action="ignore"), Image.open(path) as stored:
            image = ImageOps.exif_transpose(stored)
            if image.mode.startswith("I"):  # 16-bit grey, which convert() would clip to white
                image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
            return image.convert(mode)
    except UnidentifiedImageError as error:
        raise InputError(f"Cannot read the image '{path}': its format is unknown.") from error
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        cause = getattr(error, "strerror", None) or str(error).rstrip(".")
        raise InputError(f"Cannot read the image '{path}': {cause}.") from error
