"""The built-in classifiers, with the layers and module names of torchvision's."""

import onnx

from harness.models.network import Network, Value

CLASSES = 1000
BRANCH_GAIN = 0.5  # a trained residual branch is a correction, smaller than its shortcut

# expansion, channels, blocks, first stride
MOBILENET_V2_STAGES = (
    (1, 16, 1, 1),
    (6, 24, 2, 2),
    (6, 32, 3, 2),
    (6, 64, 4, 2),
    (6, 96, 3, 1),
    (6, 160, 3, 2),
    (6, 320, 1, 1),
)
# kernel, expanded channels, channels, squeezed channels (0: none), activation, stride
MOBILENET_V3_SMALL_BLOCKS = (
    (3, 16, 16, 8, "Relu", 2),
    (3, 72, 24, 0, "Relu", 2),
    (3, 88, 24, 0, "Relu", 1),
    (5, 96, 40, 24, "HardSwish", 2),
    (5, 240, 40, 64, "HardSwish", 1),
    (5, 240, 40, 64, "HardSwish", 1),
    (5, 120, 48, 32, "HardSwish", 1),
    (5, 144, 48, 40, "HardSwish", 1),
    (5, 288, 96, 72, "HardSwish", 2),
    (5, 576, 96, 144, "HardSwish", 1),
    (5, 576, 96, 144, "HardSwish", 1),
)


def mobilenet_v2(size: int = 224) -> onnx.ModelProto:
    net = Network("mobilenet_v2", size)
    x = net.conv("features.0", net.input, 32, 3, 2, activation="Clip")
    blocks = [
        (expansion, channels, stride if block == 0 else 1)
        for expansion, channels, count, stride in MOBILENET_V2_STAGES
        for block in range(count)
    ]
    for index, (expansion, channels, stride) in enumerate(blocks, 1):
        expanded = x.channels * expansion
        x = _inverted_residual(
            net, f"features.{index}", x, 3, expanded, channels, 0, "Clip", stride
        )
    x = net.conv("features.18", x, 1280, activation="Clip")
    x = net.flatten("avgpool", net.average("avgpool", x))
    return net.finish(net.linear("classifier.1", x, CLASSES))


def mobilenet_v3_small(size: int = 224) -> onnx.ModelProto:
    net = Network("mobilenet_v3_small", size)
    x = net.conv("features.0", net.input, 16, 3, 2, activation="HardSwish")
    for index, block in enumerate(MOBILENET_V3_SMALL_BLOCKS, 1):
        x = _inverted_residual(net, f"features.{index}", x, *block)
    x = net.conv("features.12", x, 576, activation="HardSwish")
    x = net.flatten("avgpool", net.average("avgpool", x))
    x = net.activate("classifier.1", net.linear("classifier.0", x, 1024), "HardSwish")
    return net.finish(net.linear("classifier.3", x, CLASSES))


def resnet18(size: int = 224) -> onnx.ModelProto:
    net = Network("resnet18", size)
    x = net.max_pool("maxpool", net.conv("conv1", net.input, 64, 7, 2, activation="Relu"))
    for stage, channels in enumerate((64, 128, 256, 512), 1):
        for block in range(2):
            name, stride = f"layer{stage}.{block}", 1 if channels == x.channels else 2
            y = net.conv(f"{name}.conv1", x, channels, 3, stride, activation="Relu")
            y = net.conv(f"{name}.conv2", y, channels, 3, gain=BRANCH_GAIN)
            if stride > 1:
                x = net.conv(f"{name}.downsample", x, channels, 1, stride)
            x = net.activate(name, net.add(name, y, x), "Relu")
    x = net.flatten("avgpool", net.average("avgpool", x))
    return net.finish(net.linear("fc", x, CLASSES))


def _inverted_residual(
    net: Network,
    name: str,
    x: Value,
    kernel: int,
    expanded: int,
    channels: int,
    squeezed: int,
    activation: str,
    stride: int,
) -> Value:
    y = x
    if expanded != x.channels:
        y = net.conv(f"{name}.expand", y, expanded, activation=activation)
    y = net.conv(
        f"{name}.depthwise", y, expanded, kernel, stride, depthwise=True, activation=activation
    )
    if squeezed:
        gate = net.conv(f"{name}.se.fc1", net.average(f"{name}.se", y), squeezed, activation="Relu")
        gate = net.conv(f"{name}.se.fc2", gate, expanded, activation="HardSigmoid")
        y = net.multiply(f"{name}.se", gate, y)
    if stride > 1 or channels != x.channels:
        return net.conv(f"{name}.project", y, channels)
    return net.add(name, x, net.conv(f"{name}.project", y, channels, gain=BRANCH_GAIN))
