"""MediaPipe's custom operators, which LiteRT's interpreter lacks, against their geometry."""

import struct

import numpy as np
from flatbuffers import flexbuffers
from scipy.ndimage import map_coordinates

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


def test_a_crop_follows_its_landmarks(engine):
    net = Net()
    settings = {"left_rotation_idx": 0, "right_rotation_idx": 1, "target_rotation_radians": 0.25}
    settings |= {"output_width": 6, "output_height": 4, "scale_x": 1.5, "scale_y": 2.0}
    builder = flexbuffers.Builder()
    with builder.Map():
        builder.TypedVectorFromElements("subset_idxs", [0, 1, 3])
        for key, value in settings.items():
            builder.Add(key, value)

    def op(name, *operands, shape, custom=b""):
        return net.op(name, *operands, custom=custom, version=2, out={"shape": shape})

    landmarks, image, points = net.input(1, 4, 3), net.input(1, 9, 8, 2), net.input(1, 5, 3)
    net.feeds[0][0] = [[1, 2, 9], [6, 4, 9], [99, 99, 9], [3, 7, 9]]
    matrix = op("Landmarks2TransformMatrix", landmarks, shape=(1, 4, 4), custom=builder.Finish())
    op("TransformTensorBilinear", image, matrix, shape=(1, 4, 6, 2))
    op("TransformLandmarks", points, matrix, shape=(1, 5, 3))

    # Places are complex numbers, so that a turn is a product.
    turn = np.exp(1j * (np.angle(5 + 2j) - 0.25))
    upright = np.array([1 + 2j, 6 + 4j, 3 + 7j]) / turn
    low, high = (f(upright.real) + 1j * f(upright.imag) for f in (np.min, np.max))

    def place(x, y):
        offset = (x / 6 - 0.5) * 1.5 * (high - low).real + 2j * (y / 4 - 0.5) * (high - low).imag
        return ((low + high) / 2 + offset) * turn

    at = place(*(np.indices((4, 6))[::-1] + 0.5)) - (0.5 + 0.5j)
    planes = np.moveaxis(net.feeds[1][0], -1, 0)
    crop = np.stack([map_coordinates(plane, [at.imag, at.real], order=1) for plane in planes], -1)
    assert 0 < np.count_nonzero(crop) < crop.size
    x, y, z = net.feeds[2][0].T
    moved = np.stack([place(x, y).real, place(x, y).imag, z], -1).astype("f4")
    assert_agrees(engine, net, [crop[None], moved[None]])
