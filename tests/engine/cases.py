"""A row for each form of each op: its nodes, then its tensors as `save_model` takes them."""

IMAGE = (2, 5, 7, 6)
CONV = {"x": IMAGE, "w": (6, 5, 3, 3), "b": (6,)}
SAME_SIZE = {"x": IMAGE, "w": (5, 5, 3, 3), "b": (5,)}
NORM = {"g": (5,), "o": (5,), "m": (5,), "positive": (5,)}
PADDED = "Conv<pads=[1,1,1,1]>(x, w, b)"

CASES = {
    "conv": ("y = Conv<pads=[1,0,2,1], strides=[2,1], dilations=[1,2]>(x, w, b)", CONV),
    "conv same upper": ('y = Conv<auto_pad="SAME_UPPER", strides=[2,2]>(x, w)', CONV),
    "conv same lower": ('y = Conv<auto_pad="SAME_LOWER", strides=[2,2]>(x, w)', CONV),
    "conv pointwise": ("y = Conv(x, w)", {"x": (1, 70, 5, 5), "w": (9, 70, 1, 1)}),
    "conv pointwise padded": ("y = Conv<pads=[0,0,1,2]>(x, w)", {"x": IMAGE, "w": (3, 5, 1, 1)}),
    "conv grouped": ("y = Conv<group=3>(x, w)", {"x": (1, 21, 5, 5), "w": (15, 7, 3, 3)}),
    "conv multiplier": ("y = Conv<group=5>(x, w)", {"x": IMAGE, "w": (10, 1, 3, 3)}),
    "conv 1d": ("y = Conv<strides=[2], pads=[2,1]>(x, w)", {"x": (2, 3, 19), "w": (5, 3, 4)}),
    "depthwise": (
        "y = Conv<group=5, pads=[1,2,0,1], strides=[2,1], dilations=[1,2]>(x, w, b)",
        {"x": IMAGE, "w": (5, 1, 3, 2), "b": (5,)},
    ),
    "batch norm": ("y = BatchNormalization(x, g, o, m, positive)", {"x": IMAGE, **NORM}),
    "folded batch norm": (
        f"c = {PADDED}; n = BatchNormalization(c, g, o, m, positive); y = Relu(n)",
        SAME_SIZE | NORM,
    ),
    "norm after activation": (
        f"c = {PADDED}; r = Relu(c); y = BatchNormalization(r, g, o, m, positive)",
        SAME_SIZE | NORM,
    ),
    "residual": (
        f"c = {PADDED}; s = Sigmoid(c); m = Mul(c, s); a = Add(x, m); y = Relu(a)",
        SAME_SIZE,
    ),
    "residual made later": (f"c = {PADDED}; t = Tanh(x); y = Add(c, t)", SAME_SIZE),
    "constant residual": (f"c = {PADDED}; y = Add(c, k)", SAME_SIZE | {"k": IMAGE}),
    "value used twice": (f"y1 = {PADDED}; r = Relu(y1); y2 = Add(r, r)", SAME_SIZE),
    "scale and shift": (
        f"c = {PADDED}; m = Mul(k, c); y = Add(m, j)",
        SAME_SIZE | {"k": (5, 1, 1), "j": ()},
    ),
    "squeeze and excite": (
        "p = GlobalAveragePool(x); c = Conv(p, w); g = HardSigmoid(c); y = Mul(g, x)",
        {"x": IMAGE, "w": (5, 5, 1, 1)},
    ),
    "activations": (
        "y1 = HardSwish(x); y2 = LeakyRelu<alpha=0.2>(x); y3 = Clip(x, low, high); "
        "y4 = Clip(x, , high); h = HardSigmoid<alpha=0.25>(x); y5 = Mul(x, h)",
        {"x": IMAGE, "low": -0.5, "high": 1.5},
    ),
    "clip in opset 10": ("y = Clip<min=0.0, max=2.0>(x)", {"x": IMAGE, "opset": 10}),
    "broadcasts": (
        "y1 = Sub(x2, x); y2 = Div(x, positive); y3 = Sub(k, x)",
        {"x": IMAGE, "x2": (7, 1), "positive": (2, 5, 1, 6), "k": (6,)},
    ),
    "broadcast both ways": ("y = Mul(x, x2)", {"x": (2, 1, 3, 1, 4), "x2": (6, 1, 5, 1)}),
    "scalar": ("y = Add(x, k)", {"x": (), "k": ()}),
    "division then conv": ("d = Div(x, positive); y = Conv(d, w)", CONV | {"positive": IMAGE}),
    "max pool": (
        "y = MaxPool<kernel_shape=[3,2], strides=[2,2], pads=[1,1,1,0], dilations=[1,2]>(x)",
        {"x": IMAGE},
    ),
    "max pool ceil": (
        "y = MaxPool<kernel_shape=[2,2], strides=[2,2], pads=[1,1,1,1], ceil_mode=1>(x)",
        {"x": IMAGE},
    ),
    "average pools": (
        "y1 = AveragePool<kernel_shape=[3,3], strides=[2,2], pads=[1,1,1,1]>(x); "
        "y2 = AveragePool<kernel_shape=[3,3], pads=[1,0,1,2], count_include_pad=1>(x)",
        {"x": IMAGE},
    ),
    "means": (
        "y1 = ReduceMean<keepdims=0>(x, space); y2 = ReduceMean(x, odd); y3 = ReduceMean(x)",
        {"x": IMAGE, "space": [-1, -2], "odd": [1, 3]},
    ),
    "gemm": ("y = Gemm<transB=1>(x, w, b)", {"x": (1, 130), "w": (11, 130), "b": (11,)}),
    "gemm in full": (
        "y = Gemm<transA=1, alpha=0.5, beta=2.0>(x, w, b)",
        {"x": (6, 3), "w": (6, 5), "b": (3, 1)},
    ),
    "matmul": ("m = MatMul(x, w); y = Add(m, b)", {"x": (2, 3, 6), "w": (6, 5), "b": (5,)}),
    "softmax": ("y1 = Softmax(x); y2 = Softmax<axis=1>(x)", {"x": (2, 37, 3)}),
    "softmax in opset 11": ("y = Softmax(x)", {"x": (2, 3, 5), "opset": 11}),
    "reshapes": (
        "f = Flatten<axis=2>(x); u = Unsqueeze(f, zero); s = Squeeze(u, zero); "
        "i = Identity(s); y = Dropout(i)",
        {"x": IMAGE, "zero": [0]},
    ),
    "computed shape": (
        "s = Shape(x); n = Gather(s, zero); t = Concat<axis=0>(n, rest); y = Reshape(x, t)",
        {"x": ("batch", 5, 2, 3), "zero": [0], "rest": [-1]},
    ),
    "transpose": ("y = Transpose<perm=[0,3,1,2]>(x)", {"x": IMAGE}),
    "pad": ("y = Pad(x, pads, fill)", {"x": IMAGE, "pads": [0, 1, 2, -1, 0, 0, 1, 3], "fill": 0.5}),
    "constant output": ("y1 = Relu(k); y2 = Identity(x)", {"x": (3,), "k": (2, 5)}),
}
