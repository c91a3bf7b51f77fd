"""Weights of a few bits, packed into bytes, with a scale for each block of them."""

import numpy as np
from onnx import TensorProto, helper

from backend.ir.tensor import ceil_div
from backend.onnx_import.rewrites.site import Site, rewrites
from backend.ops.base import NodeError

UINT4 = helper.tensor_dtype_to_np_dtype(TensorProto.UINT4)
CODE_TYPES = {2: UINT4, 4: UINT4, 8: np.dtype(np.uint8)}  # by the bits of a code


def _bits(site: Site) -> int:
    if (bits := int(site.attributes.get("bits", 4))) not in CODE_TYPES:
        raise NodeError(f"its weights have {bits} bits, not 2, 4 or 8")
    return bits


def _unpacked(packed: np.ndarray, bits: int) -> np.ndarray:
    """Along the last axis, low bits first."""
    if packed.dtype != np.uint8:
        raise NodeError(f"its packed weights are {packed.dtype}")
    codes = np.empty((*packed.shape, 8 // bits), np.uint8)
    for index in range(8 // bits):
        codes[..., index] = packed >> index * bits & 2**bits - 1
    return codes.reshape(*packed.shape[:-1], -1).view(CODE_TYPES[bits])


def _middle(shape: tuple[int, ...], bits: int) -> np.ndarray:
    return np.full(shape, 2 ** (bits - 1), CODE_TYPES[bits])


@rewrites("MatMulNBits")
def _matmul(site: Site) -> str:
    site.refuse("weight_prepacked")
    bits, (depth, columns, block) = _bits(site), map(site.required, ("K", "N", "block_size"))
    packed, scales = site.constant(1), site.constant(2)
    blocks = ceil_div(depth, max(block, 1))
    counts = packed.size * 8, scales.size
    if min(depth, columns, block) < 1 or counts != (
        columns * blocks * block * bits,
        columns * blocks,
    ):
        raise NodeError("its weights or scales do not fit its K, N and block_size")
    if site.optional(4) and not np.array_equal(site.constant(4)[:depth], np.arange(depth) // block):
        raise NodeError("g_idx reorders its blocks")
    codes = _unpacked(packed.reshape(columns, -1), bits)[:, :depth]
    scales = scales.reshape(columns, blocks)
    zeros = site.constant(3).reshape(columns, -1) if site.optional(3) else None
    if zeros is not None and zeros.dtype.kind == "f":  # they lie between the codes
        weights = site.op("DequantizeLinear", codes.T, scales.T, axis=0, block_size=block)
        weights = site.op("Sub", weights, np.repeat(zeros * scales, block, 1)[:, :depth].T)
    else:
        zeros = _middle(scales.shape, bits) if zeros is None else _unpacked(zeros, bits)[:, :blocks]
        weights = site.op("DequantizeLinear", codes.T, scales.T, zeros.T, axis=0, block_size=block)
    return site.plus(site.op("MatMul", site.input(0), weights), 5)


@rewrites("GatherBlockQuantized")
def _gather(site: Site) -> str:
    table, scales = site.input(0), site.input(2)
    axis, block = site.attributes.get("quantize_axis", 1), site.attributes.get("block_size", 128)
    if table.dtype == np.uint8:
        bits = _bits(site)
        zeros = (
            _unpacked(site.constant(3), bits) if site.optional(3) else _middle(scales.shape, bits)
        )
        operands = _unpacked(site.constant(0), bits), scales, zeros[..., : scales.shape[-1]]
        values = site.op("DequantizeLinear", *operands, axis=axis, block_size=block)
    else:
        values = site.op(
            "DequantizeLinear", table, scales, site.optional(3), axis=axis, block_size=block
        )
    return site.op("Gather", values, site.input(1), axis=site.attributes.get("gather_axis", 0))
