"""The comparison's models, made on first use with seeded weights: NAME or NAME@SIZE."""

import hashlib
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnx

from backend.cache import cached_file
from backend.errors import InputError
from benchmarks import peer_encoder
from benchmarks.ncnn_model import NEAREST
from harness.models import builtin_path, is_builtin, network, resolve_model
from harness.models.architectures import BRANCH_GAIN, CLASSES
from harness.models.network import Network, Value

LARGEST_SIZE = 4096
# expansion, kernel, channels, blocks, first stride
EFFICIENTNET_B0_STAGES = (
    (1, 3, 16, 1, 1),
    (6, 3, 24, 2, 2),
    (6, 5, 40, 2, 2),
    (6, 3, 80, 3, 2),
    (6, 5, 112, 3, 1),
    (6, 5, 192, 4, 2),
    (6, 3, 320, 1, 1),
)


class _Network(Network):
    """With the layers that the built-in models have no use for."""

    def sigmoid(self, name: str, x: Value) -> Value:
        return self._add("Sigmoid", name, [x.name], 0.5 + 0.5 * np.tanh(x.samples / 2))

    def swish(self, name: str, x: Value) -> Value:
        return self.multiply(name, x, self.sigmoid(name, x))

    def halve(self, name: str, x: Value) -> Value:
        count, channels, side, _ = x.samples.shape
        y = x.samples.reshape(count, channels, side // 2, 2, side // 2, 2).max((3, 5))
        return self._add("MaxPool", name, [x.name], y, kernel_shape=[2, 2], strides=[2, 2])

    def double(self, name: str, x: Value) -> Value:
        inputs = [x.name, "", *self._parameters(name, scales=np.array([1, 1, 2, 2]))]
        return self._add("Resize", name, inputs, x.samples.repeat(2, 2).repeat(2, 3), **NEAREST)

    def join(self, name: str, a: Value, b: Value) -> Value:
        y = np.concatenate([a.samples, b.samples], 1)
        return self._add("Concat", name, [a.name, b.name], y, axis=1)

    def classify(self, x: Value) -> onnx.ModelProto:
        x = self.flatten("avgpool", self.average("avgpool", x))
        return self.finish(self.linear("fc", x, CLASSES))


def resnet50(size: int) -> onnx.ModelProto:
    net = _Network("resnet50", size)
    x = net.max_pool("maxpool", net.conv("conv1", net.input, 64, 7, 2, activation="Relu"))
    for stage, (width, blocks) in enumerate(((64, 3), (128, 4), (256, 6), (512, 3)), 1):
        for block in range(blocks):
            name, stride = f"layer{stage}.{block}", 2 if stage > 1 and not block else 1
            y = net.conv(f"{name}.conv1", x, width, activation="Relu")
            y = net.conv(f"{name}.conv2", y, width, 3, stride, activation="Relu")
            y = net.conv(f"{name}.conv3", y, 4 * width, gain=BRANCH_GAIN)
            if not block:
                x = net.conv(f"{name}.downsample", x, 4 * width, 1, stride)
            x = net.activate(name, net.add(name, y, x), "Relu")
    return net.classify(x)


def efficientnet_b0(size: int) -> onnx.ModelProto:
    net = _Network("efficientnet_b0", size)
    x = net.swish("stem", net.conv("stem", net.input, 32, 3, 2))
    for stage, (expansion, kernel, channels, blocks, stride) in enumerate(EFFICIENTNET_B0_STAGES):
        for block in range(blocks):
            name, wide, y = f"blocks.{stage}.{block}", x.channels * expansion, x
            if expansion > 1:
                y = net.swish(f"{name}.expand", net.conv(f"{name}.expand", y, wide))
            y = net.conv(f"{name}.dw", y, wide, kernel, 1 if block else stride, depthwise=True)
            y = net.swish(f"{name}.dw", y)
            gate = net.conv(f"{name}.fc1", net.average(f"{name}.se", y), x.channels // 4)
            gate = net.conv(f"{name}.fc2", net.swish(f"{name}.fc1", gate), wide)
            y = net.multiply(f"{name}.se", net.sigmoid(f"{name}.se", gate), y)
            y = net.conv(f"{name}.project", y, channels, gain=BRANCH_GAIN if block else 1)
            x = net.add(name, x, y) if block else y
    return net.classify(net.swish("head", net.conv("head", x, 1280)))


def vgg(size: int) -> onnx.ModelProto:
    """VGG-11's convolutions, with a pooled classifier in place of its three dense layers."""
    net = _Network("vgg", size)
    x = net.input
    for stage, widths in enumerate(([64], [128], [256] * 2, [512] * 2, [512] * 2)):
        for index, channels in enumerate(widths):
            x = net.conv(f"features.{stage}.{index}", x, channels, 3, activation="Relu")
        x = net.halve(f"features.{stage}", x)
    return net.classify(x)


def unet(size: int) -> onnx.ModelProto:
    """Four levels from 32 channels, with nearest upsampling and four classes for each pixel."""
    net = _Network("unet", size)

    def twice(name: str, x: Value, channels: int) -> Value:
        x = net.conv(f"{name}.conv1", x, channels, 3, activation="Relu")
        return net.conv(f"{name}.conv2", x, channels, 3, activation="Relu")

    x, skips = net.input, []
    for level in range(3):
        skips.append(twice(f"down{level}", x, 32 << level))
        x = net.halve(f"down{level}", skips[-1])
    x = twice("middle", x, 256)
    for level in reversed(range(3)):
        name = f"up{level}"
        x = twice(name, net.join(name, skips[level], net.double(name, x)), 32 << level)
    proto = net.finish(net.conv("head", x, 4))
    for _ in range(2):
        proto.graph.output[0].type.tensor_type.shape.dim.add().dim_value = size
    return proto


# The builder, its usual size, and what a size must be a multiple of.
MODELS: dict[str, tuple[Callable[[int], onnx.ModelProto], int, int]] = {
    "resnet50": (resnet50, 224, 1),
    "minilm": (peer_encoder.minilm, 128, 1),
    "efficientnet_b0": (efficientnet_b0, 224, 1),
    "vgg": (vgg, 224, 32),
    "unet": (unet, 256, 8),
}


def model_path(text: str) -> Path:
    """SIZE is an image's side, or a count of tokens. Other names mean what they do to `bench`."""
    name, sized, digits = text.partition("@")
    if name not in MODELS and not (sized and is_builtin(name)):
        return resolve_model(text)
    build, usual, step = MODELS.get(name, (None, 0, 1))
    size = (int(digits) if digits.isdecimal() else 0) if sized else usual
    if not 0 < size <= LARGEST_SIZE or size % step:
        raise InputError(f"'{text}' needs a size from {step} to {LARGEST_SIZE} in steps of {step}.")
    if build is None:
        return builtin_path(name, size)
    files = (__file__, peer_encoder.__file__, network.__file__)
    version = hashlib.sha256(b"".join(Path(file).read_bytes() for file in files)).hexdigest()[:12]
    return cached_file(
        f"models/{version}-{size}", f"{name}.onnx", lambda path: onnx.save(build(size), path)
    )
