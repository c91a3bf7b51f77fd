"""MediaPipe's custom operators, which LiteRT's interpreter lacks, against their geometry."""

import struct

import numpy as np

from tests.backend.tflite.files import Net
from tests.backend.tflite.running import assert_agrees


def test_a_transposed_convolution_adds_its_bias(engine):
    net, weights = Net(), np.arange(24, dtype="f4").reshape(2, 2, 2, 3)
    options, bias = struct.pack("<3i", 1, 2, 2), np.array([5, -5], "f4")
    x = net.input(1, 3, 4, 3)
    net.op(
        "Convolution2DTransposeBias", x, weights, bias, custom=options, out={"shape": (1, 6, 8, 2)}
    )
    spread = np.einsum("nhwi,oyxi->nhywxo", net.feeds[0], weights).reshape(1, 6, 8, 2)
    assert_agrees(engine, net, [spread + bias])


def test_unpooling_puts_each_peak_back(engine):
    net, options = Net(), struct.pack("<10i", 1, 2, 2, 2, 2, *[0] * 5)
    small = {"count": 2, "out": {"shape": (1, 2, 3, 5)}, "custom": options}
    pooled = net.op("MaxPoolingWithArgmax2D", net.input(1, 4, 6, 5), **small)
    net.op("MaxUnpooling2D", *pooled, custom=options, out={"shape": (1, 4, 6, 5)})
    tiles = net.feeds[0].reshape(2, 2, 3, 2, 5)
    peaks = tiles * (tiles == tiles.max((1, 3), keepdims=True))
    assert_agrees(engine, net, [peaks.reshape(1, 4, 6, 5)])
