"""Makes the files in files/, with executorch and the version of torch that it asks for:

    python -m tests.harness.models.make_files [NAME...]

With an older executorch, it makes only that version's few files, in files/older.
"""

import sys
from importlib import metadata
from pathlib import Path

import executorch.kernels.quantized  # noqa: F401
import torch
from executorch.backends.vulkan.quantizer import vulkan_quantizer
from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
from torchao import quantization as torchao

from benchmarks.executorch_lowering import full_int8, quantized, save_answer, save_pte, vulkan
from tests.harness.models import torch_networks as networks

FILES = Path(__file__).with_name("files")
NEWEST = "1.7"
IN_EVERY_VERSION = ("classifier", "integers", "words_dynamic_blocks")


def images(*shapes):
    return tuple(torch.randn(shape) for shape in shapes)


def codes(*shape):
    return torch.randint(-128, 128, shape, dtype=torch.int8)


def integers():
    inputs = images((1, 3, 9, 7))
    return quantized(networks.Integers().eval(), inputs, full_int8()), inputs


def words():
    return networks.Words().eval(), (torch.randint(10, (1, 5)),)


def words_by_channel(**settings):
    module, inputs = words()
    config = vulkan_quantizer.get_symmetric_quantization_config(**settings)
    return quantized(module, inputs, vulkan_quantizer.VulkanQuantizer().set_global(config)), inputs


def words_in_blocks(rounds_inputs):
    module, inputs = words()
    blocks = torchao.PerGroup(16)
    table = linear = torchao.IntxWeightOnlyConfig(torch.int4, blocks)
    if rounds_inputs:
        linear = torchao.Int8DynamicActivationIntxWeightConfig(torch.int4, blocks)
    torchao.quantize_(module, table, lambda layer, _: isinstance(layer, torch.nn.Embedding))
    torchao.quantize_(module, linear)
    return module, inputs


def tokens():
    return torch.randint(20, (1, 6)), torch.tensor([[1, 1, 1, 1, 0, 0]])


LOWERINGS = {
    "": lambda: {"partitioners": vulkan()},
    ".fp16": lambda: {"partitioners": vulkan(force_fp16=True)},
    ".plain": lambda: {"partitioners": []},
    ".xnnpack": lambda: {"partitioners": [XnnpackPartitioner()]},
}
EVERY_WAY, WITH_PLAIN = ("", ".fp16", ".plain"), ("", ".plain")
# By name: what makes the module and its inputs, and how it is lowered.
MODELS = {
    "classifier": (lambda: (networks.Classifier().eval(), images((1, 3, 14, 12))), EVERY_WAY),
    "encoder": (lambda: (networks.Encoder(), tokens()), EVERY_WAY),
    "decoder": (lambda: (networks.Decoder(), images((1, 4, 4, 5))), EVERY_WAY),
    "sundries": (lambda: (networks.Sundries().eval(), images((2, 3, 4, 6))), [""]),
    "rows": (lambda: (networks.Rows(), images((5, 4))), ["", ".xnnpack"]),
    "exotic": (lambda: (networks.Exotic(), images((5, 4))), [""]),
    "residuals": (lambda: (networks.Residuals(), images((1, 4, 5, 6))), [""]),
    "rotations": (lambda: (networks.Rotations(), images((1, 3, 2, 8), (1, 3, 1, 8), (5, 8))), [""]),
    "samples": (lambda: (networks.Samples(), images((1, 3, 4, 6), (1, 4, 4, 6))), [""]),
    "places": (lambda: (networks.Places(), (*images((3, 4, 5)), torch.tensor([1, -1, 0]))), [""]),
    "integers": (integers, WITH_PLAIN),
    "codes": (lambda: (networks.Codes(), (codes(1, 16, 2, 8), torch.tensor([[5, 0]]))), WITH_PLAIN),
    "roundings": (
        lambda: (networks.Roundings(), (*images((2, 6, 5)), torch.tensor([4]))),
        [".plain"],
    ),
    "words_int8": (words_by_channel, [""]),
    "words_int4": (lambda: words_by_channel(weight_bits=4), [""]),
    "words_dynamic": (lambda: words_by_channel(is_dynamic=True), [".plain"]),
    "words_int4_blocks": (lambda: words_in_blocks(False), [""]),
    "words_dynamic_blocks": (lambda: words_in_blocks(True), [""]),
}


def made(name):
    torch.manual_seed(0)
    return MODELS[name][0]()


def save_newest(name):
    save_answer(FILES / f"{name}.npz", *made(name))
    bounded = ({0: torch.export.Dim("rows", max=5)},) if name == "rows" else None
    for form in MODELS[name][1]:
        save_pte(
            FILES / f"{name}{form}.pte", *made(name), **LOWERINGS[form](), dynamic_shapes=bounded
        )
    if name == "rows":
        save_pte(FILES / "apart/rows.plain.pte", *made(name), [], weights_apart=True)
        save_pte(
            FILES / "apart/rows.pte", *made(name), vulkan(external_constants_max_data_bytes=64)
        )


def main(names):
    version = metadata.version("executorch").rpartition(".")[0]
    for name in names or (MODELS if version == NEWEST else IN_EVERY_VERSION):
        if version == NEWEST:
            save_newest(name)
        else:
            save_pte(FILES / f"older/{name}.{version}.pte", *made(name), vulkan())


if __name__ == "__main__":
    main(sys.argv[1:])
