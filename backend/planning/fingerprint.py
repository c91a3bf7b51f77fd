"""How stored tunings spell choices, limits, ops and kernels.

Users keep tunings from release to release, so nothing here follows a class or field that is
renamed. Something new is added to a spelling only where it is off its default.
"""

import hashlib
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from backend.compiling.shader_sources import KERNEL, ShaderSource, includes, read_sources
from backend.onnx_import import Model
from backend.ops.base import Op
from backend.ops.chained import Gated, Separable
from backend.ops.concat import Concat
from backend.ops.conv import Conv
from backend.ops.dynamic_quantize import Extremes
from backend.ops.elementwise import Elementwise
from backend.ops.function import Function
from backend.ops.gather import Gather
from backend.ops.grid_sample import GridSample
from backend.ops.lookup import Lookup
from backend.ops.matmul import MatMul
from backend.ops.normalize import Norm, Softmax
from backend.ops.pool import Pool
from backend.ops.quantize import Quantize
from backend.ops.quantized_conv import QuantizedConv
from backend.ops.recurrent import Recurrent
from backend.ops.reduce import Mean, Reduce
from backend.ops.remap import Remap
from backend.ops.resize import Bilinear
from backend.ops.scan import Scan
from backend.ops.scatter import Scatter
from backend.ops.top_k import Merge
from backend.recipe import Choice

CHOICE = (
    "algorithm={0.algorithm} pixels={0.pixels} slices={0.slices} split={0.split} "
    "workgroup={0.workgroup}"
)
LIMITS = (
    "Limits(workgroup_invocations={0.workgroup_invocations}, workgroup_count={0.workgroup_count}, "
    "shared_memory={0.shared_memory}, push_constants={0.push_constants}, "
    "uniform_alignment={0.uniform_alignment}, storage_alignment={0.storage_alignment}, "
    "storage_range={0.storage_range}, storage_bindings={0.storage_bindings}, image_2d={0.image_2d})"
)
# Every op of a graph: its name in a key, and the kernels that it may use on any GPU.
OPS: dict[type[Op], tuple[str, ...]] = {
    Bilinear: ("Bilinear", "bilinear"),
    Concat: ("Concat", "concat"),
    Conv: ("Conv", "conv", "depthwise"),
    Elementwise: ("Elementwise", "elementwise"),
    Function: ("Function", "function"),
    Extremes: ("Extremes", "extremes"),
    Gated: ("Gated", "conv"),
    Gather: ("Gather", "gather", "concat"),
    Lookup: ("Lookup", "lookup", "concat"),
    GridSample: ("GridSample", "sample"),
    MatMul: ("MatMul", "matmul"),
    Mean: ("Mean", "mean"),
    Merge: ("Merge", "merge"),
    Norm: ("Norm", "norm"),
    Pool: ("Pool", "pool"),
    Quantize: ("Quantize", "quantize"),
    QuantizedConv: (
        *("QuantizedConv", "conv_codes", "depthwise_codes"),
        *("conv_int8", "depthwise_int8"),
    ),
    Recurrent: ("Recurrent", "recurrent"),
    Reduce: ("Reduce", "reduce"),
    Remap: ("Remap", "remap"),
    Scan: ("Scan", "scan"),
    Scatter: ("Scatter", "scatter"),
    Separable: ("Separable", "separable"),
    Softmax: ("Softmax", "softmax"),
}
# These count only where the algorithm is on offer, so a new one leaves other tunings in use.
ALGORITHM_KERNELS = {"winograd": ("winograd_input", "winograd_output")}
# Release 0.1.0 keyed every tuning by one hash of all its GLSL. That hash still stands for any set
# of kernels whose code, by `_kernel_hash`, is that release's. After an edit that leaves what
# they compile to as it was, such as a new #ifdef, put the new hashes here.
FIRST_HASH = "ca5a9ea0586c7796"
FIRST_KERNELS = {
    "concat": "57ff96a3f0f918d9",
    "conv": "ec2d02f5010f7f94",
    "depthwise": "9822ad12a73f6128",
    "elementwise": "ebc78e9f8f002f35",
    "gather": "174c267ca4eb8f0c",
    "matmul": "b898b4da871765e1",
    "mean": "9ed68d6b3f557f50",
    "norm": "9e2694e79f5156a3",
    "pack": "7476ea9e3e03c5bf",
    "pool": "23c16c3d98f6d0d6",
    "reduce": "667f0bc3e38af50c",
    "remap": "18ee1b6c74a29203",
    "separable": "b73b141065898851",
    "softmax": "c478f9bd5e371792",
    "unpack": "732459c1869e968f",
    "winograd_input": "40e4a04d9bbb072c",
    "winograd_output": "655129ee57fe1021",
}
COMMENT = re.compile(rb"//[^\n]*|/\*.*?\*/", re.DOTALL)

Offered = Mapping[str, Sequence[Choice]]  # by tuning key


def digest(texts: Iterable[str]) -> str:
    return hashlib.sha256("\n".join(texts).encode()).hexdigest()[:16]


def layers_hash(model: Model, offered: Offered) -> str:
    """Every op counts, since a tuning's storage and confirmation are of the whole model."""
    ops = [f"{OPS[type(op)][0]} {op.output.shape}" for op in model.graph.ops]
    return digest([*sorted(offered), *ops])


def usable_kernels(model: Model, offered: Offered) -> set[str]:
    """Those of every plan that a tuning can give."""
    kernels = {"pack", "unpack"}
    kernels.update(*(OPS[type(op)][1:] for op in (*model.graph.ops, *model.fused_graph.ops)))
    algorithms = {choice.algorithm for choices in offered.values() for choice in choices}
    return kernels.union(*(ALGORITHM_KERNELS.get(name, ()) for name in algorithms))


def kernels_hash(kernels: Iterable[str], folder: Path | None) -> str:
    sources = read_sources(folder)
    hashes = {kernel: _kernel_hash(kernel, sources) for kernel in sorted(kernels)}
    return FIRST_HASH if hashes.items() <= FIRST_KERNELS.items() else digest(hashes.values())


def _kernel_hash(kernel: str, sources: dict[str, ShaderSource]) -> str:
    """Of its code and all that it includes. Comments, spacing and line ends do not count."""
    names = [kernel + KERNEL]
    for name in names:
        found = dict.fromkeys(includes(name, sources))
        names += [one for one in found if one in sources and one not in names]
    lines = (line for name in names for line in COMMENT.sub(b" ", sources[name].text).splitlines())
    return digest(repr(words) for line in lines if (words := line.split()))
