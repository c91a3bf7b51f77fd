"""Lowers a torch module to a .pte file, with torch's answer beside it. It needs executorch."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from executorch.backends.vulkan.partitioner.vulkan_partitioner import VulkanPartitioner
from executorch.backends.xnnpack.quantizer import xnnpack_quantizer
from executorch.exir import ExecutorchBackendConfig, to_edge_transform_and_lower
from torchao.quantization.pt2e.quantize_pt2e import convert_pt2e, prepare_pt2e


def vulkan(**options: Any) -> list[Any]:
    return [VulkanPartitioner(options)]


def full_int8(**options: Any) -> Any:
    """The quantizer that ExecuTorch's own Vulkan examples use for int8 convolutions."""
    config = xnnpack_quantizer.get_symmetric_quantization_config(is_per_channel=True, **options)
    return xnnpack_quantizer.XNNPACKQuantizer().set_global(config)


def quantized(module: Any, inputs: tuple[Any, ...], quantizer: Any) -> Any:
    observed = prepare_pt2e(torch.export.export(module, inputs).module(), quantizer)
    observed(*inputs)
    return convert_pt2e(observed)


def save_pte(
    path: Path,
    module: Any,
    inputs: tuple[Any, ...],
    partitioners: Sequence[Any],
    weights_apart: bool = False,
    **export: Any,
) -> None:
    program = torch.export.export(module, inputs, **export)
    lowered = to_edge_transform_and_lower(program, partitioner=list(partitioners))
    result = lowered.to_executorch(ExecutorchBackendConfig(external_constants=weights_apart))
    path.write_bytes(result.buffer)
    result.write_tensor_data_to_file(path.parent)


def save_answer(path: Path, module: Any, inputs: tuple[Any, ...]) -> None:
    """Inputs and outputs, under the names that vkbench gives them."""
    with torch.no_grad():
        result = module(*inputs)
    outputs = result if isinstance(result, tuple) else (result,)
    np.savez_compressed(
        path,
        **{f"input_{index}": value.numpy() for index, value in enumerate(inputs)},
        **{f"output_{index}": value.numpy() for index, value in enumerate(outputs)},
    )
