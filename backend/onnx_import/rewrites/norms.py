"""Norms with the sums or the embeddings that come before them."""

import numpy as np
from onnx import TensorProto

from backend.onnx_import.rewrites.integer import dequantized
from backend.onnx_import.rewrites.site import Site, rewrites

FUSED_EPSILON = 1e-12


def _over_rms(site: Site, value: str, scale: int, epsilon: float, axis: int = -1) -> str:
    """In fp32, as onnxruntime computes it. RMSNormalization would need opset 23."""
    source = site.input(0)
    is_half = source.dtype == np.float16
    value = site.op("Cast", value, to=TensorProto.FLOAT) if is_half else value
    axes = list(range(axis % max(source.rank, 1), source.rank))
    square = site.op("ReduceMean", site.op("Mul", value, value), axes)
    size = site.op("Sqrt", site.op("Add", square, np.array(epsilon, np.float32)))
    result = site.op("Div", value, size)
    result = site.op("Cast", result, to=TensorProto.FLOAT16) if is_half else result
    return site.op("Mul", result, site.input(scale))


@rewrites("LayerNormalization", domain="")  # onnxruntime writes it into older opsets too
def _layer_norm(site: Site) -> str:
    return site.op("LayerNormalization", *site.node.input, **site.chosen("axis", "epsilon"))


@rewrites("SimplifiedLayerNormalization", domain="")
def _simplified(site: Site) -> str:
    epsilon, axis = site.attributes.get("epsilon", 1e-5), site.attributes.get("axis", -1)
    return _over_rms(site, site.input(0).name, 1, epsilon, axis)


@rewrites("SkipLayerNormalization")
def _skip(site: Site) -> list[str | None]:
    total = site.plus(site.input(0).name, 4, 1)
    epsilon = site.attributes.get("epsilon", FUSED_EPSILON)
    result = site.op("LayerNormalization", total, site.input(2), site.optional(3), epsilon=epsilon)
    return [result, None, None, total]


@rewrites("SkipSimplifiedLayerNormalization")
def _skip_simplified(site: Site) -> list[str | None]:
    total = site.plus(site.input(0).name, 3, 1)
    epsilon = site.attributes.get("epsilon", FUSED_EPSILON)
    return [_over_rms(site, total, 2, epsilon), None, None, total]


@rewrites("EmbedLayerNormalization", "QEmbedLayerNormalization")
def _embed(site: Site) -> list[str | None]:
    is_quantized, (batch, length) = site.node.op_type.startswith("Q"), site.input(0).shape

    def weights(at: int) -> str:
        return dequantized(site, at, at + 6, at + 11) if is_quantized else site.input(at).name

    positions = (not is_quantized and site.optional(8)) or np.arange(length)
    total = site.op("Gather", weights(2), site.input(0))
    total = site.op("Add", total, site.op("Gather", weights(3), positions))
    if site.optional(1):
        total = site.op("Add", total, site.op("Gather", weights(4), site.input(1)))
    epsilon = site.attributes.get("epsilon", FUSED_EPSILON)
    result = site.op("LayerNormalization", total, weights(5), weights(6), epsilon=epsilon)
    if mask := site.optional(7):
        return [result, site.op("ReduceSum", mask, [1], keepdims=0), total]
    return [result, site.op("Identity", np.zeros(batch, np.int32)), total]
