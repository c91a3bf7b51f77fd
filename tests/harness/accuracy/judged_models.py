"""Small models for the judge's tests, and real half arithmetic to run them in."""

from dataclasses import replace

import numpy as np
import onnx
from onnx import helper, numpy_helper

from backend.gpu import ANY_GPU
from backend.onnx_import import load_model
from backend.planning.planner import make_plan
from backend.recipe import Recipe

# lavapipe really computes the last two in half.
VARIANTS = [
    Recipe(ANY_GPU, "fp32"),
    Recipe(ANY_GPU, "highp"),
    Recipe(ANY_GPU, "mediump", emulated=True),
    Recipe(ANY_GPU, "f16"),
]


class Chain:
    """A model made of one op after another. Arrays among the operands become weights."""

    def __init__(self, *shape):
        self.shape, self.last, self.nodes, self.weights = shape, "x", [], []

    def then(self, op, *operands, **attributes):
        inputs = [self.last]
        for operand in operands:
            if not isinstance(operand, str):
                name = f"w{len(self.weights)}"
                self.weights.append(numpy_helper.from_array(np.asarray(operand, "f4"), name))
                operand = name
            inputs.append(operand)
        self.last = f"t{len(self.nodes)}"
        name = f"{op}{len(self.nodes)}"
        self.nodes.append(helper.make_node(op, inputs, [self.last], name, **attributes))
        return self

    def load(self, folder, opset=17):
        graph = helper.make_graph(
            [*self.nodes, helper.make_node("Identity", [self.last], ["y"])],
            "chain",
            [helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, self.shape)],
            [helper.make_tensor_value_info("y", onnx.TensorProto.FLOAT, None)],
            self.weights,
        )
        proto = helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)])
        onnx.save(proto, folder / "chain.onnx")
        return load_model(folder / "chain.onnx")


def kernel(random, *shape):
    return random.standard_normal(shape) / np.sqrt(np.prod(shape[1:]))


def random_network(seed):
    """A few layers of any kind, and an input: noisy, flat, nearly flat, tiny, large or zero."""
    random = np.random.default_rng(seed)
    channels, side = int(random.choice([1, 3, 8, 64])), int(random.choice([1, 5, 16]))
    chain = Chain(1, channels, side, side)
    noise = random.standard_normal(chain.shape)
    images = [noise, 0 * noise + 0.7, 0.7 + noise / 1000, noise / 10_000, 50 + 9 * noise, 0 * noise]
    for _ in range(random.integers(1, 5)):
        before, size = chain.last, int(random.choice([1, 3, 5]))
        pads = [size // 2] * 4
        match random.integers(7):
            case 0 | 1:
                outputs = int(random.choice([1, 6, 64]))
                scales = 10 ** random.uniform(-2, 0.5, (outputs, 1, 1, 1))
                weights = scales * kernel(random, outputs, channels, size, size)
                chain.then("Conv", weights, random.normal(0, 0.3, outputs), pads=pads)
                channels = outputs
            case 2:
                weights = kernel(random, channels, 1, size, size)
                chain.then("Conv", weights, pads=pads, group=channels).then("Add", before)
            case 3:
                statistics = random.standard_normal((3, channels))
                chain.then("BatchNormalization", *statistics, random.uniform(0.1, 2, channels))
            case 4:
                pool = random.choice(["AveragePool", "MaxPool"])
                chain.then(pool, kernel_shape=[size, size], pads=pads)
            case 5:
                chain.then("GlobalAveragePool").then("HardSigmoid").then("Mul", before)
            case 6:
                operand = random.uniform(0.5, 2, (channels, 1, 1))
                chain.then(random.choice(["Add", "Sub", "Mul", "Div"]), operand)
        if random.random() < 0.6:
            chain.then(random.choice(["Relu", "Relu", "LeakyRelu", "Sigmoid", "Tanh", "HardSwish"]))
    if random.random() < 0.4:
        chain.then("GlobalAveragePool").then("Flatten")
        chain.then("Gemm", kernel(random, 10, channels), transB=1)
    if random.random() < 0.2:
        chain.then("Softmax", axis=1)
    return chain, {"x": images[seed % len(images)].astype("f4")}


def vgg(side=32, widths=(64, 64, 0, 128, 128, 0, 256, 256, 256, 0)):
    """3x3 convolutions with no norm and no shortcut. A width of 0 is a pool."""
    random, chain, channels = np.random.default_rng(3), Chain(1, 3, side, side), 3
    for width in widths:
        if width:
            weights, bias = kernel(random, width, channels, 3, 3), random.normal(0, 0.1, width)
            chain.then("Conv", np.sqrt(2) * weights, bias, pads=[1] * 4).then("Relu")
            channels = width
        else:
            chain.then("MaxPool", kernel_shape=[2, 2], strides=[2, 2])
    chain.then("GlobalAveragePool").then("Flatten")
    return chain.then("Gemm", kernel(random, 10, channels), transB=1)


def awkward_convolutions(channels=8):
    """By name, a convolution and its input. Winograd rounds values that a zero weight hides."""
    random, shape = np.random.default_rng(4), (1, channels, 96, 96)
    noise, each = random.standard_normal(shape), np.eye(channels)[..., None, None]
    kernels = {
        "random": kernel(random, channels, channels, 3, 3),
        "corner": each * [[0.9, 0, 0], [0, 0, 0], [0, 0, 0]],
        "centre": each * [[0, 0, 0], [0, 0.9, 0], [0, 0, 0]],
        "sobel": each * np.outer([0.1, 0.2, 0.1], [1, 0, -1]),
    }
    spike = noise / 100
    spike[..., 41, 41] = random.uniform(8, 16, channels)
    images = {"noise": noise, "nearly flat": 5 + noise / 100, "spike": spike}
    cases = {f"{k} kernel, {i}": (kernels[k], images[i]) for k in kernels for i in images}
    # The sum of four of these inputs would leave half's range.
    cases["large input"] = kernels["random"] / 100, 40_000 + 4000 * noise
    cases["tiny input"] = kernels["random"] * 10, noise / 5000
    return {
        name: (Chain(*shape).then("Conv", weights, pads=[1] * 4), {"x": x.astype("f4")})
        for name, (weights, x) in cases.items()
    }


def run_on_gpu(runner, model, inputs, variant):
    loaded = runner.load(make_plan(model, replace(variant, gpu=runner.probe())), inputs)
    (outputs,) = loaded.run(1).outputs
    loaded.unload()
    return outputs
