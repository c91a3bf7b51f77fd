"""For each operator, a function that adds it to a Net."""

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from tests.backend.tflite.files import STEP_1

BOOL, INT, LONG = {"dtype": "bool"}, {"dtype": "int32"}, {"dtype": "int64"}
STEP_2 = {"strideW": 2, "strideH": 2}
CASES = {}


def case(function):
    CASES[function.__name__] = function
    return function


def image(n, high=7, wide=6, channels=5):
    """Made by a convolution, so that it is planar."""
    return n.op("CONV_2D", n.input(1, high, wide, 3), (channels, 1, 1, 3), (channels,), **STEP_1)


def int8(scale, zero=0, dtype="int8"):
    return {"dtype": dtype, "levels": (scale, zero)}


@case
def functions(n):
    x = image(n)
    for op in ("ABS", "CEIL", "COS", "ELU", "EXP", "FLOOR", "NEG", "RELU", "ROUND", "SIGN", "SIN"):
        n.op(op, x)
    for op in ("TANH", "HARD_SWISH", "LOGISTIC", "RELU6", "RELU_N1_TO_1", "RELU_0_TO_1", "SQUARE"):
        n.op(op, x)
    positive = n.op("EXP", x)
    for op in ("LOG", "SQRT", "RSQRT"):
        n.op(op, positive)
    n.op("POW", positive, x)
    n.op("LEAKY_RELU", x, alpha=0.3)
    n.op("GELU", x, approximate=True)
    n.op("GELU", x, approximate=False)
    n.op("PRELU", x, (1, 1, 5))


@case
def broadcasts(n):
    x, row = image(n), n.input(6, 1)
    for fused, op in enumerate(("ADD", "SUB", "MUL", "DIV")):
        n.op(op, row, x, fusedActivationFunction=fused)
    for op in ("MAXIMUM", "MINIMUM", "SQUARED_DIFFERENCE", "FLOOR_DIV", "FLOOR_MOD"):
        n.op(op, x, np.array([0.3, -0.7, 1.1, -2, 0.9], np.float32))
    n.op("ADD_N", x, n.input(1, 7, 6, 5), x)


@case
def logic(n):
    x, y = image(n), n.input(1, 7, 6, 5)
    flags = [n.op(op, x, y, out=BOOL) for op in ("LESS", "GREATER", "LESS_EQUAL", "GREATER_EQUAL")]
    whole = n.op("CAST", x, out=INT)
    same, other = (n.op(op, whole, 0, out=BOOL) for op in ("EQUAL", "NOT_EQUAL"))
    n.op("SELECT_V2", n.op("LOGICAL_AND", flags[0], same, out=BOOL), x, np.float32(3))
    n.op("SELECT", n.op("LOGICAL_OR", flags[1], other, out=BOOL), x, y)
    n.op("SELECT", np.array([True, False]), n.input(2, 3), (2, 3))
    n.op("REDUCE_ANY", n.op("LOGICAL_NOT", same, out=BOOL), [3], out=BOOL, keepDims=False)
    n.op("REDUCE_ALL", same, [3], out=BOOL, keepDims=True)
    n.op("FLOOR_DIV", whole, -2, out=INT)
    n.op("FLOOR_MOD", whole, 3, out=INT)
    n.op("CAST", n.input(4, **int8(0.5, 3, "uint8")))


@case
def convolutions(n):
    x = n.input(2, 9, 8, 4)
    n.op("CONV_2D", x, (5, 3, 2, 4), (5,), strideW=3, strideH=2, fusedActivationFunction=3)
    n.op("CONV_2D", x, (6, 3, 3, 2), (6,), **STEP_1, dilationWFactor=2, padding=1)
    n.op("DEPTHWISE_CONV_2D", x, (1, 3, 3, 8), (8,), **STEP_2, depthMultiplier=2)
    padded = n.op("PAD", x, [[0, 0], [2, 0], [1, 3], [0, 0]])
    n.op("DEPTHWISE_CONV_2D", padded, (1, 3, 3, 4), (4,), **STEP_1, dilationHFactor=2)
    n.op("TRANSPOSE_CONV", [2, 18, 16, 3], (3, 3, 4, 4), x, (3,), **STEP_2)
    n.op("TRANSPOSE_CONV", [2, 17, 15, 3], (3, 3, 3, 4), x, **STEP_2, fusedActivationFunction=1)
    n.op("TRANSPOSE_CONV", [2, 20, 17, 3], (3, 3, 3, 4), x, **STEP_2, padding=1)


@case
def pools(n):
    x = image(n)
    for op in ("MAX_POOL_2D", "AVERAGE_POOL_2D", "L2_POOL_2D"):
        n.op(op, x, filterWidth=3, filterHeight=2, **STEP_2, fusedActivationFunction=1)
        n.op(op, x, filterWidth=6, filterHeight=7, **STEP_1, padding=1)


@case
def resizing(n):
    x = image(n, 6, 14, 4)
    for sizes in ([12, 46], [4, 6]):
        for op in ("RESIZE_BILINEAR", "RESIZE_NEAREST_NEIGHBOR"):
            for corners, centres in ((False, False), (True, False), (False, True)):
                n.op(op, x, sizes, alignCorners=corners, halfPixelCenters=centres)
    n.op("SPACE_TO_DEPTH", x, blockSize=2)
    n.op("DEPTH_TO_SPACE", image(n, channels=12), blockSize=2)


@case
def products(n):
    x = n.input(2, 3, 8)
    n.op("FULLY_CONNECTED", x, (5, 8), (5,), keepNumDims=True, fusedActivationFunction=1)
    n.op("FULLY_CONNECTED", image(n), (4, 210), None, keepNumDims=False)
    n.op("FULLY_CONNECTED", x, n.input(5, 8), None, keepNumDims=False)
    n.op("BATCH_MATMUL", x, x, adjY=True)
    n.op("BATCH_MATMUL", x, (3, 4), adjX=True)
    n.op("BATCH_MATMUL", x, (4, 8), adjY=True)


@case
def reductions(n):
    x = image(n)
    for op in ("MEAN", "SUM", "REDUCE_MAX", "REDUCE_MIN", "REDUCE_PROD"):
        n.op(op, x, [-1], keepDims=True)
    for axes in ([1, 2], [1], [0, 1, 2, 3], [2, 1, 0]):
        n.op("MEAN", x, axes, keepDims=False)
    n.op("ARG_MAX", x, 3, out=INT, outputType=schema.TensorType.INT32)
    n.op("ARG_MIN", x, [1], out=LONG, outputType=schema.TensorType.INT64)
    n.op("SOFTMAX", x, beta=0.5)
    n.op("LOG_SOFTMAX", x)
    n.op("L2_NORMALIZATION", x, fusedActivationFunction=0)
    n.op("LOCAL_RESPONSE_NORMALIZATION", x, radius=1, bias=1.5, alpha=0.3, beta=0.75)
    n.op("CUMSUM", n.input(3, 5, dtype="int32"), 1, out=INT, exclusive=True, reverse=True)


@case
def top(n):
    n.op("TOPK_V2", n.input(2, 9), 3, out=[{}, INT])


@case
def shapes(n):
    x = image(n)
    n.op("RESHAPE", x, [1, -1, 10])
    n.op("RESHAPE", x, newShape=[6, 35])
    n.op("EXPAND_DIMS", n.op("SQUEEZE", x, squeezeDims=[0]), -1)
    n.op("TRANSPOSE", x, [0, 3, 1, 2])
    n.op("TILE", x, [1, 2, 1, 2])
    n.op("BROADCAST_TO", x, [2, 7, 6, 5], version=2)
    n.op("REVERSE_V2", x, [2])
    n.op("ADD", x, n.op("FILL", n.op("SHAPE", x, out=INT, outType=2), np.float32(2)))
    n.op("ADD", x, n.op("ZEROS_LIKE", x))
    n.op(
        "ADD",
        n.input(4, dtype="int32"),
        n.op("RANGE", 0, n.op("RANK", x, out=INT), 1, out=INT),
        out=INT,
    )


@case
def joins(n):
    x, y = image(n), n.input(1, 7, 6, 5)
    n.op("CONCATENATION", x, y, (1, 7, 6, 2), axis=-1)
    n.op("CONCATENATION", x, y, axis=1)
    n.op("PACK", x, y, valuesCount=2, axis=-2)
    n.op("UNPACK", n.input(2, 3, 4), count=3, num=3, axis=1)
    n.op("SPLIT", 2, x, count=2, numSplits=2)
    n.op("SPLIT_V", x, [1, -1, 2], 3, count=3, numSplits=3)


@case
def pads(n):
    x, sides = image(n), [[0, 0], [2, 1], [0, 3], [0, 2]]
    n.op("PAD", x, sides)
    n.op("PADV2", x, sides, np.float32(-2))
    n.op("MIRROR_PAD", x, sides, mode=0)
    n.op("MIRROR_PAD", x, sides, mode=1)
    blocks = n.op("SPACE_TO_BATCH_ND", x, [2, 3], [[1, 0], [2, 1]])
    n.op("BATCH_TO_SPACE_ND", blocks, [3, 2], [[1, 0], [0, 2]])


@case
def slices(n):
    x = image(n)
    n.op("SLICE", x, [0, 1, 2, 0], [1, -1, 3, 4])
    n.op("STRIDED_SLICE", x, [0, 5, 1, -1], [1, 0, 6, 0], [1, -2, 2, 1], shrinkAxisMask=8)
    n.op("STRIDED_SLICE", x, [0, 0, 1], [0, 0, 4], [1, 1, 2], ellipsisMask=1, newAxisMask=2)
    n.op("STRIDED_SLICE", x, [0, 2, 3], [1, 3, 3], [1, 1, -1], beginMask=2, endMask=4)
    sizes = n.op("SHAPE", n.input(1, 2, 3, 4), out=INT, outType=2)
    n.op("STRIDED_SLICE", x, [0, 0, 1, 0], sizes, [1, 1, 1, 1], endMask=2)
    n.op("SLICE", x, [0, 1, 1, 1], sizes)


@case
def lookups(n):
    ids = n.input(2, 3, dtype="int32", below=4)
    n.op("GATHER", (7, 5), ids, axis=0)
    n.op("GATHER", image(n), ids, axis=2)
    n.op("GATHER", n.input(2, 4, 3), [[1, 0], [3, 3]], axis=1, batchDims=1)
    n.op("GATHER_ND", n.input(3, 4, 2), [[1, 0], [2, 3]])
    n.op("EMBEDDING_LOOKUP", n.input(3, dtype="int32", below=7), n.codes((7, 6), (0.1, 0)))
    n.op("ONE_HOT", ids, 4, np.float32(2), np.float32(-1), axis=1)


@case
def sparse_weights(n):
    def axis(size=0, segments=None, indices=None):
        found = schema.DimensionMetadataT(denseSize=size)
        if segments:
            found.format, found.arraySegmentsType, found.arrayIndicesType = 1, 1, 3
            found.arraySegments = schema.Int32VectorT(segments)
            found.arrayIndices = schema.Uint8VectorT(indices)
        return found

    # Three blocks of 2x3, in a grid of 2x2.
    axes = [axis(2), axis(segments=[0, 1, 3], indices=[1, 0, 1]), axis(2), axis(3)]
    sparsity = schema.SparsityParametersT([0, 1, 2, 3], [0, 1], axes)
    stored = n.tensor((4, 6), "float16", data=np.arange(1, 19, dtype="f2"), sparsity=sparsity)
    dense = n.op("DEQUANTIZE", n.op("DENSIFY", stored, out={"dtype": "float16"}))
    n.op("MUL", n.input(4, 6), dense)


@case
def dynamic_range(n):
    x = n.input(1, 4, 4, 4)
    n.feeds[-1] = np.sign(n.feeds[-1])  # which LiteRT rounds to bytes with no loss
    n.op("CONV_2D", x, n.codes((3, 3, 3, 4), (0.02, 0)), (3,), **STEP_1)
    codes = n.chance.integers(-127, 128, (5, 64), np.int8)
    for stored in (codes, codes.view(np.uint8)):
        n.op("FULLY_CONNECTED", x, n.constant(stored, (0.01, 0)), (5,), keepNumDims=False)


@case
def int4_weights(n):
    pairs = n.chance.integers(0, 256, 16).astype(np.uint8)
    weights = n.tensor((4, 8), "int4", ([0.1, 0.2, 0.3, 0.4], 0), pairs)
    bias = n.constant(np.zeros(4, np.int32), (np.array([0.1, 0.2, 0.3, 0.4]) / 50, 0))
    x = n.input(2, 8, **int8(0.02, 3))
    n.op("FULLY_CONNECTED", x, weights, bias, out=int8(0.1), keepNumDims=False)


@case
def int8_layers(n):
    x, scales = n.input(1, 6, 6, 4, **int8(0.02, -5)), np.array([1, 2, 3, 4]) / 500
    bias = n.constant(np.array([900, -900, 0, 50], np.int32), (scales * 0.02, 0))
    padded = n.op("PAD", x, [[0, 0], [1, 1], [1, 1], [0, 0]], out=int8(0.02, -5))
    full, single = n.codes((4, 3, 3, 4), (scales, 0)), n.codes((1, 3, 3, 4), (scales, 3))
    relu6 = {"fusedActivationFunction": 3, "out": int8(0.03, -128)}
    n.op("CONV_2D", padded, full, bias, **STEP_2, padding=1, **relu6)
    n.op("DEPTHWISE_CONV_2D", x, single, bias, **STEP_1, depthMultiplier=1, out=int8(0.04, 7))
    n.op("TRANSPOSE_CONV", [1, 12, 12, 4], full, x, bias, **STEP_2, out=int8(0.05))
    n.op("FULLY_CONNECTED", x, n.codes((4, 144), (scales, 0)), bias, out=int8(0.1), keepNumDims=0)
    n.op("ADD", x, n.codes((4,), (0.01, 9)), out=int8(0.03, 1), fusedActivationFunction=0)
    n.op("MEAN", x, [1, 2], out=int8(0.01), keepDims=False)
    n.op("SOFTMAX", x, out=int8(1 / 256, -128), beta=1.0)
    n.op("QUANTIZE", x, out=int8(0.03, 128, "uint8"))
    n.op("QUANTIZE", n.input(9), out=int8(0.03))
    n.op("DEQUANTIZE", x)


@case
def uint8_layers(n):
    x, weights = n.input(1, 5, 5, 3, **int8(0.02, 128, "uint8")), ((4, 3, 3, 3), (0.004, 120))
    bias, out = n.constant(np.arange(4, dtype=np.int32), (0.00008, 0)), int8(0.05, 99, "uint8")
    y = n.op("CONV_2D", x, n.codes(*weights, "uint8"), bias, **STEP_1, out=out)
    n.op("MAX_POOL_2D", y, filterWidth=2, filterHeight=2, **STEP_2, out=out)
