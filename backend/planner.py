"""Make the plan for one variant of a model on one GPU."""

import hashlib
import struct
from collections.abc import Sequence
from pathlib import Path

from backend.dispatching import PUSH, Dispatcher
from backend.errors import UnsupportedError
from backend.gpu import Gpu
from backend.graph import Graph
from backend.layer import Layer, Target
from backend.lowering import Step, lower
from backend.memory import align
from backend.onnx_import import Model
from backend.plan import Binding, Buffer, Descriptor, Image, LayerInfo, Pipeline, Plan, Port
from backend.resources import Resources, fold_of
from backend.shader_build import Shader, compile_shaders
from backend.tensor import Tensor
from backend.variant import Variant

__all__ = ["Target", "make_plan", "plan_steps", "shader_hash", "write_shaders"]

# A phone does about this many operations in the time that it moves a byte.
FLOPS_A_BYTE = 8


def make_plan(model: Model, variant: Variant, target: Target) -> Plan:
    return plan_steps(_steps(model.graph, variant, target), variant, target)


def shader_hash(plan: Plan) -> str:
    return hashlib.sha256(b"".join(sorted({p.spirv for p in plan.pipelines}))).hexdigest()


def write_shaders(model: Model, variant: Variant, target: Target, folder: Path) -> list[Path]:
    steps = _steps(model.graph, variant, target)
    folder.mkdir(parents=True, exist_ok=True)
    paths = []
    for shader, spirv in compile_shaders(_shader(s.layer, variant) for s in steps).items():
        paths.append(folder / f"{shader.name}.spv")
        paths[-1].write_bytes(spirv)
    return paths


def plan_steps(steps: Sequence[Step], variant: Variant, target: Target) -> Plan:
    resources = Resources(steps, variant, target)
    spirv = compile_shaders(_shader(step.layer, variant) for step in steps)
    meta = _add_metadata(steps, resources, target.gpu)
    dispatcher = Dispatcher(target)
    pipelines: dict[Pipeline, int] = {}
    inputs: list[Port] = []
    outputs: list[Port] = []
    layers = []
    for index, step in enumerate(steps):
        layer, grid = step.layer, step.layer.grid
        # In the order of the bindings in shaders/tensors.glsl.
        reads = [resources.tensors[tensor.name] for tensor in layer.inputs]
        if layer.weights is not None:
            reads.append(resources.weights[index])
        if layer.output:
            written = resources.tensors[layer.output.name]
            if step.port:
                reads.append(_add_port(step, step.port, resources, inputs))
        elif step.port:
            written = _add_port(step, step.port, resources, outputs)
        descriptors: tuple[Descriptor, ...] = (
            "uniform_buffer",
            _descriptor(resources, written, "storage_image"),
            *(_descriptor(resources, binding, "sampled_image") for binding in reads),
        )
        constants = tuple(map(int, (grid.lanes * grid.blocks * grid.split, grid.lanes, grid.split)))
        constants += tuple(map(int, layer.constants))
        pipeline = Pipeline(spirv[_shader(layer, variant)], constants, descriptors, PUSH.size)
        layers.append(LayerInfo(step.nodes, layer.kernel, layer.flops, _bytes(step, resources)))
        dispatcher.add(
            index,
            pipelines.setdefault(pipeline, len(pipelines)),
            (meta[index], written, *reads),
            written,
            grid.groups,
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
    )


def _steps(graph: Graph, variant: Variant, target: Target) -> list[Step]:
    gpu = target.gpu
    if _needs_float16(variant) and not gpu.shader_float16:
        raise UnsupportedError("this GPU has no half arithmetic (shaderFloat16)")
    if variant.robust and not gpu.robust_buffer_access:
        raise UnsupportedError("this GPU has no robustBufferAccess")
    if variant.workgroup > (most := gpu.limits.workgroup_invocations):
        raise UnsupportedError(f"this GPU allows at most {most} invocations in a workgroup")
    return lower(graph, variant, target)


def _needs_float16(variant: Variant) -> bool:
    return variant.precision == "f16" or (variant.emulated and variant.relaxed)


def _shader(layer: Layer, variant: Variant) -> Shader:
    defines = {"TEXTURE": int(variant.storage == "texture"), **layer.defines}
    if len(layer.inputs) == 2:
        defines["OTHER"] = 1
    for role, tensor in zip(("SRC", "OTHER"), layer.inputs, strict=False):
        if tensor.value is not None:
            defines[f"{role}_CONSTANT"] = 1
    emulated = variant.emulated and variant.relaxed
    return Shader(layer.kernel, variant.precision, tuple(defines.items()), emulated)


def _descriptor(resources: Resources, binding: Binding, if_image: Descriptor) -> Descriptor:
    return if_image if isinstance(resources.all[binding.resource], Image) else "storage_buffer"


def _add_port(step: Step, tensor: Tensor, resources: Resources, ports: list[Port]) -> Binding:
    is_input = step.layer.output is not None
    size = resources.check_size(tensor.size * tensor.dtype.itemsize, step, "values")
    index = resources.add(Buffer(size, "upload" if is_input else "readback"))
    ports.append(Port(tensor.name, tensor.shape, tensor.dtype.name, index))
    return Binding(index, 0, size)


def _add_metadata(steps: Sequence[Step], resources: Resources, gpu: Gpu) -> list[Binding]:
    """One uniform buffer with every layer's Meta block, each at an aligned offset."""
    index, content, bindings = len(resources.all), bytearray(), []
    for step in steps:
        layer = step.layer
        tensors = (layer.output, *layer.inputs, None, None)[:3]
        fields = [n for t in tensors for n in _shape_fields(t, resources.image_side)]
        block = b"".join(
            struct.pack("<f" if isinstance(value, float) else "<i", value)
            for value in (*fields, *layer.parameters)
        )
        block = block.ljust(align(len(block), 16), b"\0")  # drivers read whole vec4s
        content += bytes(-len(content) % gpu.limits.uniform_alignment)
        bindings.append(Binding(index, len(content), len(block)))
        content += block
    resources.add(Buffer(len(content), content=bytes(content)))
    return bindings


def _shape_fields(tensor: Tensor | None, image_side: int) -> tuple[int, ...]:
    """The Shape struct of shaders/tensors.glsl."""
    if tensor is None:
        return (0,) * 8
    s = tensor.layout
    return (
        s.batch,
        s.channels,
        s.height,
        s.width,
        s.slices,
        s.rows,
        s.pixels,
        fold_of(s, image_side),
    )


def _bytes(step: Step, resources: Resources) -> int:
    """The least that a layer must read and write."""
    layer = step.layer
    values = sum(tensor.size for tensor in (*layer.inputs, layer.output) if tensor)
    values += 0 if layer.weights is None else layer.weights.size
    port = step.port.size * step.port.dtype.itemsize if step.port else 0
    return values * resources.dtype.itemsize + port
