"""Make the plan for a model and a recipe."""

import hashlib
from collections.abc import Iterator, Sequence
from pathlib import Path

from backend.compiling.shader_build import Shader, compile_shaders
from backend.errors import UnsupportedError
from backend.gpu import FLOAT16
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
from backend.planning.kernel_interface import check_includes, meta_block, shader_of
from backend.planning.lowering import DTYPES, Step, lower
from backend.planning.memory import align
from backend.planning.resources import WEIGHTS, Resources
from backend.planning.storage import tensor_storages
from backend.recipe import INT8, Choice, Recipe

# A phone does about this many operations in the time that it moves a byte.
FLOPS_A_BYTE = 8
# lavapipe ends a shader's loops after 65,535 turns in all. Adding up a split sum takes a few.
MOST_CPU_LOOPS = 65_000
PICKING = ("gather", "lookup", "remap")  # kernels that read no more values than they write
FEATURE_WORDS = {FLOAT16: f"half arithmetic ({FLOAT16})"}  # where the name alone says little


def make_plan(model: Model, recipe: Recipe) -> Plan:
    return plan_steps(_steps(model, recipe), recipe)


def shader_hash(plan: Plan) -> str:
    return hashlib.sha256(b"".join(sorted({p.spirv for p in plan.pipelines}))).hexdigest()


def plan_shaders(model: Model, recipe: Recipe) -> list[Shader]:
    steps = _steps(model, recipe)
    resources = Resources(steps, tensor_storages(steps, recipe), recipe)
    return list(dict.fromkeys(shader_of(step, recipe, resources) for step in steps))


def tuning_candidates(model: Model, recipe: Recipe) -> dict[str, list[Choice]]:
    """By tuning key: the default, then the most promising first."""
    ops = {op.tuning_key: op for op in _graph(model, recipe).ops if isinstance(op, Tunable)}
    return {key: op.candidates(recipe) for key, op in ops.items() if key}


def write_shaders(model: Model, recipe: Recipe, folder: Path) -> list[Path]:
    built = compile_shaders(plan_shaders(model, recipe))
    folder.mkdir(parents=True, exist_ok=True)
    paths = []
    for shader, spirv in built.items():
        paths.append(folder / f"{shader.name}.spv")
        paths[-1].write_bytes(spirv)
    return paths


def plan_steps(steps: Sequence[Step], recipe: Recipe) -> Plan:
    _check_loops(steps, recipe)
    resources = Resources(steps, tensor_storages(steps, recipe), recipe)
    shaders = [shader_of(step, recipe, resources) for step in steps]
    check_includes(shaders)
    spirv = compile_shaders(shaders)
    meta = _add_metadata(steps, resources, recipe.gpu.limits.uniform_alignment)
    dispatcher = Dispatcher(recipe)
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
        features=recipe.features,
        layers=tuple(layers),
        single_uploads=recipe.single_uploads,
        readouts=tuple(_readouts(steps, resources, recipe)),
    )


def check_recipe(recipe: Recipe) -> None:
    """UnsupportedError if the GPU can run no model in this way."""
    gpu = recipe.gpu
    for feature in recipe.features:
        if feature not in gpu.features:
            raise UnsupportedError(f"this GPU has no {FEATURE_WORDS.get(feature, feature)}")
    if recipe.workgroup > (most := gpu.limits.workgroup_invocations):
        raise UnsupportedError(f"this GPU allows at most {most} invocations in a workgroup")


def _steps(model: Model, recipe: Recipe) -> list[Step]:
    check_recipe(recipe)
    if recipe.precision == INT8 and not model.has_integer_layers:
        raise UnsupportedError(
            "the model has no convolution or product with quantized inputs and weights"
        )
    return lower(_graph(model, recipe), recipe)


def _check_loops(steps: Sequence[Step], recipe: Recipe) -> None:
    for step in steps if recipe.gpu.kind == "cpu" else ():
        if step.layer.loops > MOST_CPU_LOOPS * step.layer.grid.split:
            raise UnsupportedError(
                f"{step.nodes[0]} sums more values than a software driver's loops can. Use a GPU"
            )


def _graph(model: Model, recipe: Recipe) -> Graph:
    return model.fused_graph if recipe.fuse else model.graph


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


def _readouts(steps: Sequence[Step], resources: Resources, recipe: Recipe) -> Iterator[Readout]:
    copies = {index: step.readout for index, step in enumerate(steps) if step.readout}
    shaders = {index: shader_of(step, recipe, resources) for index, step in copies.items()}
    spirv = compile_shaders(shaders.values())
    for index, step in copies.items():
        assert step.port
        if (size := _port_size(step.port)) > resources.largest_buffer:
            continue  # too large to copy out, so it is checked together with the next layer
        source = resources.activations[step.layer.inputs[0].name]
        dispatcher = Dispatcher(recipe)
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
    # The least that it must move.
    most = layer.output.size if layer.output and layer.kernel in PICKING else 2**63
    moved = sum(
        min(tensor.size, most) * DTYPES[kind].itemsize
        for tensor, kind in zip((layer.output, *layer.inputs), step.formats, strict=True)
        if tensor
    )
    if layer.weights is not None:
        moved += min(layer.weights.nbytes, most)
    if step.port:
        moved += step.port.size * step.port.dtype.itemsize
    output = step.value.name if step.value else None
    return LayerInfo(
        step.nodes, layer.kernel, layer.flops, moved, step.reads, output, step.tuning_key
    )
