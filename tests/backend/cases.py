"""A row for each form of each op: its nodes, then its tensors as `save_model` takes them."""

import numpy as np

IMAGE = (2, 5, 7, 6)
CONV = {"x": IMAGE, "w": (6, 5, 3, 3), "b": (6,)}
SAME_SIZE = {"x": IMAGE, "w": (5, 5, 3, 3), "b": (5,)}
NORM = {"g": (5,), "o": (5,), "m": (5,), "positive": (5,)}
PADDED = "Conv<pads=[1,1,1,1]>(x, w, b)"
VOLUME = (2, 4, 5, 6, 3)


def recurrent(gates, hidden=5, directions=1, steps=4):
    rows = (directions, gates * hidden)
    weights = {"w": (*rows, 6), "r": (*rows, hidden), "b": (directions, 2 * gates * hidden)}
    return {"x": (steps, 2, 6), "x2": (directions, 2, hidden), **weights}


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
    "slopes and a narrow residual": (
        "c = Conv<pads=[1,1,1,1]>(x, w); p = PRelu(c, k); e = Pad(x, sides); s = Add(p, e); "
        "y = PRelu(s, last)",
        {"x": (2, 5, 6, 7), "w": (14, 5, 3, 3), "k": (14, 1, 1), "last": (1,)}
        | {"sides": [0, 0, 0, 0, 0, 9, 0, 0]},
    ),
    "separable with slopes": (
        "d = Conv<group=6>(x, each); c = Conv(d, w); a = PRelu(c, k); "
        "e = Conv<group=6>(a, each); p = PRelu(e, k); y = Conv(p, w)",
        {"x": (1, 6, 5, 5), "each": (6, 1, 3, 3), "w": (6, 6, 1, 1), "k": (6, 1, 1)},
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
    "gated convolution": (
        "p = GlobalAveragePool(x); c = Conv(p, w); g = Sigmoid(c); m = Mul(g, x); "
        "o = Conv(m, w); y = Add(o, x)",
        {"x": (1, 5, 6, 7), "w": (5, 5, 1, 1)},
    ),
    "separable": (
        "d = Conv<group=5, pads=[2,1,2,1], dilations=[2,1]>(x, taps, b); r = HardSwish(d); "
        "c = Conv(r, w, b); a = Add(c, x); y = Relu(a)",
        {"x": IMAGE, "taps": (5, 1, 3, 3), "b": (5,), "w": (5, 5, 1, 1)},
    ),
    "attention on split heads": (
        "".join(
            f"{n}1 = MatMul(x, w{n}); {n}2 = Reshape({n}1, heads); "
            f"{n}3 = Transpose<perm={order}>({n}2); "
            for n, order in (("q", [0, 2, 1, 3]), ("k", [0, 2, 3, 1]), ("v", [0, 2, 1, 3]))
        )
        + "q = Mul(q3, scale); k = Mul(k3, scale); s = MatMul(q, k); m = Add(s, mask); "
        "p = Softmax(m); o = MatMul(p, v3); t = Transpose<perm=[0,2,1,3]>(o); y = Reshape(t, back)",
        {
            **{"x": (2, 7, 24), "wq": (24, 24), "wk": (24, 24), "wv": (24, 24), "scale": 0.5},
            **{"heads": [2, 7, 3, 8], "back": [2, 7, 24]},
            "mask": np.where(np.arange(14).reshape(2, 1, 1, 7) % 5 == 4, -3e38, 0.0),
        },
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
    "conv transpose": (
        "y1 = ConvTranspose<strides=[2,3], pads=[1,0,2,1], output_padding=[1,0], group=2>(x, w, b);"
        "y2 = ConvTranspose<strides=[2,2], dilations=[1,2]>(x, w)",
        {"x": (2, 4, 3, 5), "w": (4, 3, 3, 2), "b": (6,)},
    ),
    "conv transpose 1d": ("y = ConvTranspose<strides=[3]>(x, w)", {"x": (1, 2, 5), "w": (2, 3, 2)}),
    "functions": (
        "a = Abs(x); n = Neg(a); e = Exp(n); r = Reciprocal(e); l = Log(r); s = Sqrt(l); "
        "i = Sin(s); c = Cos(i); f = Erf(x); p = Softplus(f); g = Gelu(x); y = Sum(c, p, g)",
        {"x": (3, 5), "opset": 20},
    ),
    "rounding": (
        "f = Floor(x); c = Ceil(x); r = Round(x); s = Sign(x); y = Mean(f, c, r, s)",
        {"x": (7,)},
    ),
    "powers": (
        "s = Pow(x, two); c = Pow(x, three); m = Min(s, c); p = PRelu(m, k); y = Max(p, x)",
        {"x": (3, 5), "two": 2.0, "three": 3.0, "k": (5,)},
    ),
    "logic": (
        "l = Less(x, k); g = GreaterOrEqual(x, x2); a = And(l, g); n = IsNaN(x); o = Or(a, n); "
        "h = Greater(x, x2); e = LessOrEqual(k, x2); d = Xor(h, e); t = Not(d); q = Equal(o, t); "
        "y = Where(q, x, x2)",
        {"x": (3, 5), "x2": (3, 1), "k": (5,)},
    ),
    "integers": (
        "i = ArgMax<axis=1>(x); j = ArgMin<axis=2>(x); d = Sub(i, j); b = Mul(d, big); "
        "q = Div(b, seven); m = Mod(q, seven); y = CastLike(m, x)",
        {"x": IMAGE, "big": 30_000_001, "seven": -7},
    ),
    "narrowing casts": (
        "i = ArgMax(x); b = Mul(i, big); p = Pad(b, pads, lowest); m = Max(p, least); "
        "u = Cast<to=2>(m); s = Cast<to=3>(m); y1 = Cast<to=1>(u); y2 = Cast<to=1>(s)",
        {"x": (9, 7), "big": -100, "pads": [0, 1, 0, 1], "lowest": -(2**63), "least": -777},
    ),
    "embedding": (
        "i = ArgMax<axis=1, keepdims=0>(x); e = Gather(table, i); c = Cast<to=1>(i); "
        "y1 = Identity(e); y2 = Identity(c)",
        {"x": (2, 9, 3), "table": (9, 6)},
    ),
    "gathers": (
        "y1 = Gather<axis=1>(x, some); y2 = Gather<axis=2>(x, one); y3 = Tile(x, twice); "
        "i = ArgMax<axis=3>(x); y4 = GatherElements<axis=3>(x, i)",
        {"x": IMAGE, "some": [[4, -1], [0, 2]], "one": 3, "twice": [1, 2, 1, 2]},
    ),
    "gathers by coordinates": (
        "y1 = GatherND(x, pairs); y2 = GatherND<batch_dims=1>(x, each); y3 = GatherND(x, pair)",
        {"x": (2, 5, 3), "pairs": [[[1, -1], [0, 2]]], "each": [[4, 0], [-2, 1]], "pair": [1, 3]},
    ),
    "running counts": (
        "i = ArgMax<axis=3, keepdims=0>(x); a = CumSum(i, last); y1 = Cast<to=1>(a); "
        "b = CumSum<exclusive=1, reverse=1>(i, one); y2 = Cast<to=1>(b)",
        {"x": (2, 5, 7, 9), "last": -1, "one": 1},
    ),
    "slices and joins": (
        "a, b = Split<axis=1>(x, sizes); s = Slice(x, from, to, one, back); "
        "y1 = Concat<axis=1>(b, s, a, x); y2 = Concat<axis=3>(a, a); y3 = Concat<axis=1>(a, b)",
        {"x": (2, 9, 3, 2), "sizes": [4, 5], "from": [-1], "to": [1], "one": [1], "back": [-2]},
    ),
    "expand": ("y = Expand(x, shape)", {"x": (3, 1), "shape": [2, 1, 5]}),
    "pad by reflection": ('y = Pad<mode="reflect">(x, p)', {"x": IMAGE, "p": [0, 0, 2, 1] * 2}),
    "shuffles": (
        's = SpaceToDepth<blocksize=2>(x); y = DepthToSpace<blocksize=2, mode="CRD">(s)',
        {"x": (1, 3, 4, 6)},
    ),
    "resizes": (
        'y1 = Resize(x, , scales); y2 = Resize<mode="linear">(x, , scales); '
        'y3 = Resize<mode="cubic", coordinate_transformation_mode="align_corners">(x, , , sizes)',
        {"x": IMAGE, "scales": [1.0, 1.0, 2.0, 1.5], "sizes": [2, 5, 4, 11]},
    ),
    "resize in opset 10": ("y = Resize(x, s)", {"x": IMAGE, "s": [1, 1, 0.6, 1.6], "opset": 10}),
    "resize to the same size": (
        'y = Resize<mode="linear">(x, , s)',
        {"x": IMAGE, "s": [1, 1, 1.1, 1.1]},
    ),
    "upsample": ("y = Upsample(x, scales)", {"x": IMAGE, "scales": [1.0, 1, 2, 3], "opset": 9}),
    "reductions": (
        "y1 = ReduceSum(x, one); y2 = ReduceMax(x, odd); y3 = ReduceMin(x); "
        "y4 = ReduceProd(x, one); y5 = GlobalMaxPool(x); y6 = ReduceL1(x, one); "
        "y7 = ReduceL2(x, one); "
        "y8 = ReduceLogSumExp(x, one); s = ReduceSumSquare(x, one); y9 = ReduceLogSum(s, odd)",
        {"x": IMAGE, "one": [1], "odd": [1, 3]},
    ),
    "layer norm": ("y = LayerNormalization(x, g, b)", {"x": (2, 3, 37), "g": (37,), "b": (37,)}),
    "other norms": (
        "y1 = InstanceNormalization(x, g, b); y2 = GroupNormalization<num_groups=2>(x, g, b); "
        "y3 = RMSNormalization(x, k); y4 = LogSoftmax(x)",
        {"x": (2, 6, 3, 5), "g": (6,), "b": (6,), "k": (5,), "opset": 23},
    ),
    "batched matmul": ("y = MatMul(x, x2)", {"x": (2, 1, 5, 7), "x2": (3, 7, 6)}),
    "attention": (
        "r = Reshape(x, heads); "
        "q = Transpose<perm=[0,2,1,3]>(r); k = Transpose<perm=[0,2,3,1]>(r); "
        "s = MatMul(q, k); d = Mul(s, scale); m = Add(d, mask); p = Softmax(m); v = MatMul(p, q); "
        "t = Transpose<perm=[0,2,1,3]>(v); y = Reshape(t, back)",
        {
            **{"x": (1, 5, 16), "heads": [1, 5, 2, 8], "back": [1, 5, 16], "scale": 0.05},
            "mask": [0, 0, 0, -3.4e38, -3.4e38],
        },
    ),
    "written-out norm": (
        "m = ReduceMean(x, last); d = Sub(x, m); s = Pow(d, two); v = ReduceMean(s, last); "
        "e = Add(tiny, v); r = Sqrt(e); n = Div(d, r); a = Mul(n, g); y = Add(a, b)",
        {"x": (2, 3, 9), "last": [-1], "two": 2.0, "tiny": 0.1, "g": (9,), "b": (9,)},
    ),
    "written-out gelu": (
        "m = MatMul(x, w); d = Div(m, root); e = Erf(d); a = Add(e, one); p = Mul(m, a); "
        "y = Mul(p, half)",
        {"x": (3, 6), "w": (6, 5), "root": 2**0.5, "one": 1.0, "half": 0.5},
    ),
    "nearly gelu": (
        "d = Div(x, root); e = Erf(d); a = Add(e, one); p = Mul(x, a); y = Mul(p, half)",
        {"x": (3, 6), "root": 1.5, "one": 1.0, "half": 0.5},
    ),
    "quantize": (
        "q = QuantizeLinear(x, s, z); y1 = DequantizeLinear(q, s, z); y2 = DequantizeLinear(q, t); "
        "a = QuantizeLinear(x, each); y3 = DequantizeLinear(a, each); "
        "r = Relu(x); b = QuantizeLinear(r, t, z); y4 = DequantizeLinear(b, t, z)",
        {"x": IMAGE, "s": 0.03125, "t": 0.013, "z": np.int8(-9), "each": [0.1, 0.2, 0.3, 1.0, 2.0]},
    ),
    "dynamic quantize": (
        "q, y2, z = DynamicQuantizeLinear(x); y1 = DequantizeLinear(q, y2, z)",
        {"x": IMAGE},
    ),
    "lstm": (
        'y1, y2, y3 = LSTM<hidden_size=5, direction="bidirectional">(x, w, r, b, n, x2, c, p)',
        recurrent(4, directions=2) | {"n": np.int32([4, 2]), "c": (2, 2, 5), "p": (2, 15)},
    ),
    "gru": (
        'y1, y2 = GRU<hidden_size=5, direction="reverse", clip=0.9>(x, w, r, b, , x2); '
        "all, y3 = GRU<hidden_size=5, linear_before_reset=1>(x, w, r, b)",
        recurrent(3),
    ),
    "rnn": (
        'y = RNN<hidden_size=130, activations=["LeakyRelu"], activation_alpha=[0.3]>(x, w, r)',
        recurrent(1, hidden=130),
    ),
    "top k": (
        "y1, i = TopK<axis=1, largest=0>(x, k); y2 = Cast<to=1>(i); r = Round(x); "
        "y3, j = TopK(r, k); y4 = Cast<to=1>(j)",
        {"x": (2, 7, 37), "k": [6]},
    ),
    "scatter": (
        "y1 = ScatterND(x, rows, x2); i = ArgMax<axis=2>(x3); y2 = ScatterND(x, i, x2); "
        'y3 = ScatterND<reduction="add">(x, i, x2); j = ArgMax<axis=1>(x); s = Cast<to=1>(j); '
        'y4 = ScatterElements<axis=1, reduction="mul">(x, j, s); y5 = GatherND(x, i)',
        {"x": (5, 3, 6), "x2": (2, 1, 3, 6), "x3": (2, 1, 5), "rows": [[[-1]], [[1]]]},
    ),
    "old scatter": (
        "y = Scatter<axis=1>(x, i, x2)",
        {"x": (3, 5), "x2": (2, 2), "i": [[4, 0], [1, 2]], "opset": 10},
    ),
    "grid sample": (
        'y1 = GridSample(x, x2); y2 = GridSample<mode="nearest", padding_mode="border">(x, x2); '
        'y3 = GridSample<mode="cubic", padding_mode="reflection", align_corners=1>(x, x2); '
        'y4 = GridSample<padding_mode="reflection">(x3, x4); y5 = AffineGrid(x5, size)',
        {"x": IMAGE, "x2": (2, 9, 8, 2), "x3": VOLUME, "x4": (2, 3, 4, 5, 3), "x5": (2, 2, 3)}
        | {"size": [2, 1, 4, 5], "opset": 20},
    ),
    "einsum": (
        'y1 = Einsum<equation="bhqd,bhkd->bhqk">(x, x); y2 = Einsum<equation="...ii->i...">(x2); '
        'y3 = Einsum<equation="ij,...j,ai">(w, x, v); y4 = Einsum<equation="bij,j->jb">(x2, u)',
        {"x": IMAGE, "x2": (3, 5, 5), "w": (4, 6), "v": (3, 4), "u": (5,)},
    ),
    "fourier": (
        "y1 = STFT(x, step, window); y2 = DFT<axis=1>(x2); y3 = DFT<onesided=1>(x, points)",
        {"x": (2, 50, 1), "x2": (2, 6, 3, 2), "step": 7, "window": (12,), "points": 64},
    ),
    "running sums": (
        "y1 = CumSum(x, one); y2 = CumSum<exclusive=1, reverse=1>(x, last)",
        {"x": IMAGE, "one": 1, "last": -1},
    ),
    "running product": ("y = CumProd(x, one)", {"x": (2, 3, 5), "one": 1, "opset": 26}),
    "marks": (
        "y1 = Trilu(x); y2 = Trilu<upper=0>(x, k); y3 = Hardmax<axis=1>(x); i = ArgMax(x); "
        "y4 = OneHot<axis=1>(i, depth, values); f = IsInf(x); y5 = Cast<to=1>(f)",
        {"x": IMAGE, "k": -2, "depth": 3, "values": [-1.0, 2.5]},
    ),
    "trigonometry": (
        "y1 = Atan(x); y2 = Sinh(x); y3 = Cosh(x); y4 = Asinh(x); s = Mul(x, k); y5 = Tan(s); "
        "y6 = Asin(s); y7 = Acos(s); y8 = Atanh(s); a = Add(s, two); y9 = Acosh(a)",
        {"x": IMAGE, "k": 0.0625, "two": 2.0},
    ),
    "bits": (
        "r = Mul(x, k); a = Cast<to=6>(r); n = BitwiseNot(a); o = BitwiseOr(a, m); "
        "d = BitwiseAnd(n, m); e = BitwiseXor(d, o); y1 = Cast<to=1>(e); u = Cast<to=2>(a); "
        'h = BitShift<direction="LEFT">(u, by); s = Add(h, u); y2 = Cast<to=1>(s)',
        {"x": IMAGE, "k": 64.0, "m": np.int32(0x5A), "by": np.uint8([0, 1, 2, 3, 5, 7])},
    ),
    "sums of powers": (
        "y1 = LRN<size=3, alpha=0.5>(x); y2 = LpNormalization<axis=1>(x); y3 = GlobalLpPool(x); "
        "y4 = LpPool<kernel_shape=[2,3], pads=[1,0,0,1], p=3>(x)",
        {"x": IMAGE},
    ),
    "conv 3d": (
        "y1 = Conv<group=2, pads=[2,0,1,1,1,0], strides=[2,1,2], dilations=[2,1,1]>(x, w, b); "
        "y2 = ConvTranspose<group=2, pads=[1,0,0,0,1,0], strides=[2,2,1]>(x, v, b); "
        'y3 = Conv<group=2, auto_pad="SAME_LOWER", strides=[2,2,2]>(x, w)',
        {"x": VOLUME, "w": (6, 2, 2, 3, 2), "v": (4, 3, 3, 2, 2), "b": (6,)},
    ),
    "pool whose last window is dropped": (
        "p = AveragePool<kernel_shape=[2,2], strides=[2,2], pads=[1,1,1,1], ceil_mode=1>(x); "
        "s = Shape(p); y = Reshape(p, s)",
        {"x": (1, 3, 5, 5)},
    ),
    "pool 3d": (
        "y1 = MaxPool<kernel_shape=[2,3,2], strides=[2,2,1], ceil_mode=1>(x); "
        "y2 = AveragePool<kernel_shape=[3,2,2], pads=[1,0,1,1,1,0]>(x)",
        {"x": VOLUME},
    ),
    "norm with its statistics": (
        "y1, y2, y3 = LayerNormalization<axis=2>(x, g)",
        {"x": IMAGE, "g": (7, 6)},
    ),
    "by definition": ("e = Elu(x); s = Selu(e); y = Mish(s)", {"x": IMAGE}),
    "constant output": ("y1 = Relu(k); y2 = Identity(x)", {"x": (3,), "k": (2, 5)}),
}
