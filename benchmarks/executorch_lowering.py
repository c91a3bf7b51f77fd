"""Lowers a torch module to a .pte file, with torch's answer beside it. It needs executorch."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from executorch.backends.vulkan.partitioner.vulkan_partitioner import VulkanPartitioner
from executorch.exir import to_edge_transform_and_lower


def vulkan(force_fp16: bool = False) -> list[Any]:
    return [VulkanPartitioner({"force_fp16": True} if force_fp16 else {})]


def save_pte(
    path: Path, module: Any, inputs: tuple[Any, ...], partitioners: Sequence[Any], **export: Any
) -> None:
    program = torch.export.export(module.eval(), inputs, **export)
    lowered = to_edge_transform_and_lower(program, partitioner=list(partitioners))
    path.write_bytes(lowered.to_executorch().buffer)


def save_answer(path: Path, module: Any, inputs: tuple[Any, ...]) -> None:
    """Inputs and outputs, under the names that vkbench gives them."""
    with torch.no_grad():
        result = module.eval()(*inputs)
    outputs = result if isinstance(result, tuple) else (result,)
    np.savez_compressed(
        path,
        **{f"input_{index}": value.numpy() for index, value in enumerate(inputs)},
        **{f"output_{index}": value.numpy() for index, value in enumerate(outputs)},
    )
