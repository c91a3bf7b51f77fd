"""Products and activations that onnxruntime's optimizer has merged."""

import numpy as np

from backend.onnx_import.rewrites.integer import WINDOW
from backend.onnx_import.rewrites.site import Site, rewrites
from backend.ops.base import NodeError

# Each with the names of its parameters, in the order in which FusedConv lists them.
ACTIVATIONS = {
    **dict.fromkeys(("HardSwish", "Relu", "Sigmoid", "Softplus", "Softsign", "Tanh"), ()),
    **dict.fromkeys(("Elu", "LeakyRelu", "ThresholdedRelu"), ("alpha",)),
    "Clip": ("min", "max"),
    "HardSigmoid": ("alpha", "beta"),
    "Selu": ("alpha", "gamma"),
}


def _activated(site: Site, value: str) -> str:
    if not (kind := site.attributes.get("activation")):
        return value
    if kind not in ACTIVATIONS:
        raise NodeError(f"its activation is {kind}")
    names = ACTIVATIONS[kind]
    settings = dict(zip(names, site.attributes.get("activation_params", ()), strict=False))
    for name in names:
        if f"activation_{name}" in site.attributes:
            settings[name] = site.attributes[f"activation_{name}"]
    if kind == "Clip":
        return site.op(kind, value, *(np.array(n, site.input(0).dtype) for n in settings.values()))
    return site.op(kind, value, **settings)


@rewrites("FusedConv")
def _conv(site: Site) -> str:
    result = site.op("Conv", *site.node.input[:3], **site.chosen(*WINDOW))
    return _activated(site, site.plus(result, 3))


@rewrites("FusedGemm")
def _gemm(site: Site) -> str:
    settings = site.chosen("alpha", "beta", "transA", "transB")
    return _activated(site, site.op("Gemm", *site.node.input, **settings))


@rewrites("FusedMatMul", "TransposeMatMul")
def _matmul(site: Site) -> str:
    def turned(index: int, letter: str) -> str:
        operand = site.input(index)
        axes = list(range(operand.rank))
        if site.attributes.get(f"transBatch{letter}"):
            axes = [*axes[1:-1], *axes[:1], *axes[1:][-1:]]
        if site.attributes.get(f"trans{letter}"):
            axes[-2:] = axes[-2:][::-1]
        return operand.name if axes == sorted(axes) else site.op("Transpose", operand, perm=axes)

    product = site.op("MatMul", turned(0, "A"), turned(1, "B"))
    return site.times(product, site.attributes.get("alpha", 1), site.input(0).dtype)


@rewrites("Gelu", "BiasGelu")
def _gelu(site: Site) -> str:
    return site.op("Gelu", site.plus(site.input(0).name, 1))


@rewrites("FastGelu")
def _fast_gelu(site: Site) -> str:
    return site.op("Gelu", site.plus(site.input(0).name, 1), approximate="tanh")


@rewrites("QuickGelu")
def _quick_gelu(site: Site) -> str:
    source = site.input(0)
    scaled = site.times(source.name, site.attributes.get("alpha", 1.702), source.dtype)
    return site.op("Mul", source, site.op("Sigmoid", scaled))
