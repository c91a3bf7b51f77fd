"""Lowers one published network for executorch_models.py. It needs timm and transformers too.

python -m benchmarks.executorch_networks NAME LOWERING TARGET.pte
"""

import sys
from pathlib import Path
from typing import Any

import timm
import torch
import transformers

from benchmarks.executorch_lowering import full_int8, quantized, save_answer, save_pte, vulkan

Example = tuple[Any, tuple[Any, ...]]


class HiddenStates(torch.nn.Module):
    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, tokens: Any, mask: Any) -> Any:
        return self.model(input_ids=tokens, attention_mask=mask, use_cache=False).last_hidden_state


def image_network(name: str) -> Example:
    noise = torch.randn(1, 3, 14, 14, generator=torch.Generator().manual_seed(0))
    image = torch.nn.functional.interpolate(noise, 224, mode="bicubic")  # smooth, like a photo
    return timm.create_model(name.removeprefix("timm/"), pretrained=True).eval(), (image,)


def text_network(name: str) -> Example:
    tokenize = transformers.AutoTokenizer.from_pretrained(name)
    words = tokenize(
        "A slow start, but a lovely film.", padding="max_length", max_length=16, return_tensors="pt"
    )
    model = HiddenStates(transformers.AutoModel.from_pretrained(name, dtype=torch.float32))
    return model.eval(), (words["input_ids"], words["attention_mask"])


def drop_unused_roundings(module: Any) -> None:
    """As the Vulkan delegate does: between two float ops, it leaves out the trip through int8."""
    aten, codes = torch.ops.aten, torch.ops.quantized_decomposed
    layers = (aten.conv2d.default, aten.linear.default, aten.add.Tensor, aten.add_.Tensor)
    in_int8 = (*layers, aten.relu.default, aten.relu_.default)
    for node in module.graph.nodes:
        if node.target == codes.dequantize_per_tensor.default:
            source = node.args[0].args[0]
            for user in list(node.users):
                if source.target not in in_int8 and user.target not in in_int8:
                    user.replace_input_with(node, source)
    module.recompile()


def main(name: str, lowering: str, target: str) -> None:
    module, inputs = (image_network if name.startswith("timm/") else text_network)(name)
    if lowering == "int8":
        module = quantized(module, inputs, full_int8())
    options = {"force_fp16": True} if lowering == "force_fp16" else {}
    save_pte(Path(target), module, inputs, vulkan(**options))
    if lowering == "int8":
        drop_unused_roundings(module)
    save_answer(Path(target).with_suffix(".npz"), module, inputs)


if __name__ == "__main__":
    main(*sys.argv[1:])
