"""Make the plan for one variant of a model on one GPU."""

import hashlib
from collections.abc import Iterator, Sequence
from pathlib import Path

from backend.compiling.shader_build import Shader, compile_shaders
from backend.errors import UnsupportedError
from backend.gpu import Gpu
from backend.ir.choice import Choice
from backend.ir.layer import Target
from backend.ir.tensor import Tensor
from backend.onnx_import import Model
from backend.ops.graph import Graph
from backend.ops.tunable import Tunable
from backend.plan import (
    Binding,
    Buffer,
    Descriptor,
    Image,
    LayerInfo,
    Pipeline,
    Plan,
    Port,
    Readout,
)
from backend.planning.dispatching import PUSH, Dispatcher
from backend.planning.kernel_interface import meta_block, shader_of
from backend.planning.lowering import DTYPES, Step, lower
from backend.planning.memory import align
from backend.planning.resources import WEIGHTS, Resources
from backend.variant import Variant

__all__ = [
    "Target",
    "check_variant",
    "make_plan",
    "plan_shaders",
    "plan_steps",
    "shader_hash",
    "tuning_candidates",
    "write_shaders",
]

# A phone does about this many operations in the time that it moves a byte.
FLOPS_A_BYTE = 8
# lavapipe ends a shader's loops after 65,535 turns in all. Adding up a split sum takes a few.
MOST_CPU_LOOPS = 65_000


def make_plan(model: Model, variant: Variant, target: Target) -> Plan:
    return plan_steps(_steps(model, variant, target), variant, target)


def shader_hash(plan: Plan) -> str:
    return hashlib.sha256(b"".join(sorted({p.spirv for p in plan.pipelines}))).hexdigest()


def plan_shaders(model: Model, variant: Variant, target: Target) -> list[Shader]:
    steps = _steps(model, variant, target)
    resources = Resources(steps, variant, target)
    return list(dict.fromkeys(shader_of(step, variant, resources) for step in steps))


def tuning_candidates(model: Model, variant: Variant, target: Target) -> dict[str, list[Choice]]:
    """By tuning key: the default, then the most promising first."""
    ops = {op.tuning_key: op for op in _graph(model, target).ops if isinstance(op, Tunable)}
    return {key: op.candidates(variant, target) for key, op in ops.items() if key}


def write_shaders(model: Model, variant: Variant, target: Target, folder: Path) -> list[Path]:
    built = compile_shaders(plan_shaders(model, variant, target))
    folder.mkdir(parents=True, exist_ok=True)
    paths = []
    for shader, spirv in built.items():
        paths.append(folder / f"{shader.name}.spv")
        paths[-1].write_bytes(spirv)
    return paths


def plan_steps(steps: Sequence[Step], variant: Variant, target: Target) -> Plan:
    _check_loops(steps, target)
    resources = Resources(steps, variant, target)
    shaders = [shader_of(step, variant, resources) for step in steps]
    spirv = compile_shaders(shaders)
    meta = _add_metadata(steps, resources, target.gpu.limits.uniform_alignment)
    dispatcher = Dispatcher(target)
    pipelines: dict[Pipeline, int] = {}
    inputs: list[Port] = []
    outputs: list[Port] = []
    layers: list[LayerInfo] = []
    for index, step in enumerate(steps):
        layer = step.layer
        # In the order of the bindings in shaders/tensors.glsl.
        reads = [
            resources.constants.get((index, number)) or resources.activations[tensor.name]
            for number, tensor in enumerate(layer.inputs)
        ]
        if layer.weights is not None:
            reads.append(resources.constants[index, WEIGHTS])
        if layer.output:
            written = resources.activations[layer.output.name]
            if step.port:
                reads.append(_add_port(step, step.port, resources, inputs))
        elif step.port:
            written = _add_port(step, step.port, resources, outputs)
        pipeline = _pipeline(step, spirv[shaders[index]], resources, written, reads)
        layers.append(_describe(step))
        dispatcher.add(
            index,
            pipelines.setdefault(pipeline, len(pipelines)),
            (meta[index], written, *reads),
            written,
            layer.grid.groups,
            layer.flops + FLOPS_A_BYTE * layers[-1].bytes_moved,
        )
    return Plan(
        tuple(resources.all),
        tuple(pipelines),
        tuple(dispatcher.dispatches),
        tuple(inputs),
        tuple(outputs),
        resources.weights_file,
        robust=variant.robust,
        float16=_needs_float16(variant),
        layers=tuple(layers),
        single_uploads=target.single_uploads,
        readouts=tuple(_readouts(steps, resources, variant, target)),
    )


def check_variant(variant: Variant, gpu: Gpu) -> None:
    """UnsupportedError if the GPU can run no model in this way."""
    if _needs_float16(variant) and not gpu.shader_float16:
        raise UnsupportedError("this GPU has no half arithmetic (shaderFloat16)")
    if variant.robust and not gpu.robust_buffer_access:
        raise UnsupportedError("this GPU has no robustBufferAccess")
    if variant.workgroup > (most := gpu.limits.workgroup_invocations):
        raise UnsupportedError(f"this GPU allows at most {most} invocations in a workgroup")


def _steps(model: Model, variant: Variant, target: Target) -> list[Step]:
    check_variant(variant, target.gpu)
    return lower(_graph(model, target), variant, target)


def _check_loops(steps: Sequence[Step], target: Target) -> None:
    for step in steps if target.gpu.kind == "cpu" else ():
        if step.layer.loops > MOST_CPU_LOOPS * step.layer.grid.split:
            raise UnsupportedError(
                f"{step.nodes[0]} sums more values than a software driver's loops can. Use a GPU"
            )


def _graph(model: Model, target: Target) -> Graph:
    return model.fused_graph if target.fuse else model.graph


def _needs_float16(variant: Variant) -> bool:
    return variant.precision == "f16" or (variant.emulated and variant.relaxed)


def _pipeline(
    step: Step,
    spirv: bytes,
    resources: Resources,
    written: Binding | None,
    reads: Sequence[Binding],
) -> Pipeline:
    def descriptor(binding: Binding | None, if_image: Descriptor) -> Descriptor:
        is_image = binding and isinstance(resources.all[binding.resource], Image)
        return if_image if is_image else "storage_buffer"

    descriptors: tuple[Descriptor, ...] = (
        "uniform_buffer",
        descriptor(written, "storage_image"),
        *(descriptor(binding, "sampled_image") for binding in reads),
    )
    grid = step.layer.grid
    constants = grid.lanes * grid.blocks * grid.split, grid.lanes, grid.split, *step.layer.constants
    return Pipeline(spirv, tuple(map(int, constants)), descriptors, PUSH.size)


def _readouts(
    steps: Sequence[Step], resources: Resources, variant: Variant, target: Target
) -> Iterator[Readout]:
    copies = {index: step.readout for index, step in enumerate(steps) if step.readout}
    shaders = {index: shader_of(step, variant, resources) for index, step in copies.items()}
    spirv = compile_shaders(shaders.values())
    for index, step in copies.items():
        assert step.port
        if (size := _port_size(step.port)) > resources.largest_buffer:
            continue  # an image may hold more. Its layer is then checked along with the next
        source = resources.activations[step.layer.inputs[0].name]
        dispatcher = Dispatcher(target)
        dispatcher.add(index, 0, (source,), source, step.layer.grid.groups, 0)
        yield Readout(
            _pipeline(step, spirv[shaders[index]], resources, None, [source]),
            meta_block(step, resources),
            tuple(dispatcher.dispatches),
            step.port.name,
            step.port.shape,
            step.port.dtype.name,
            size,
        )


def _port_size(tensor: Tensor) -> int:
    return align(tensor.size * tensor.dtype.itemsize, 4)


def _add_port(step: Step, tensor: Tensor, resources: Resources, ports: list[Port]) -> Binding:
    is_input = step.layer.output is not None
    size = resources.check_size(_port_size(tensor), step, "values")
    index = resources.add(Buffer(size, "upload" if is_input else "readback"))
    ports.append(Port(tensor.name, tensor.shape, tensor.dtype.name, index))
    return Binding(index, 0, size)


def _add_metadata(steps: Sequence[Step], resources: Resources, alignment: int) -> list[Binding]:
    """One uniform buffer with every layer's Meta block, each at an aligned offset."""
    index, content, bindings = len(resources.all), bytearray(), []
    for step in steps:
        block = meta_block(step, resources)
        content += bytes(-len(content) % alignment)
        bindings.append(Binding(index, len(content), len(block)))
        content += block
    resources.add(Buffer(len(content), content=bytes(content)))
    return bindings


def _describe(step: Step) -> LayerInfo:
    layer = step.layer
    # The least that it must move. A gather or a slice reads no more than it writes.
    most = layer.output.size if layer.output and layer.kernel in ("gather", "remap") else 2**63
    moved = sum(
        min(tensor.size, most) * DTYPES[kind].itemsize
        for tensor, kind in zip((layer.output, *layer.inputs), step.formats, strict=True)
        if tensor
    )
    if layer.weights is not None:
        moved += layer.weights.nbytes
    if step.port:
        moved += step.port.size * step.port.dtype.itemsize
    output = step.value.name if step.value else None
    return LayerInfo(
        step.nodes, layer.kernel, layer.flops, moved, step.reads, output, step.tuning_key
    )
