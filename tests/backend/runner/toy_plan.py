"""A small plan written out by hand, which uses every kind of resource and binding."""

import functools
import struct
import subprocess

import numpy as np

from backend.plan import Binding, Buffer, Dispatch, Image, Pipeline, Plan, Port

SIDE = 8
SHAPE = (SIDE, SIDE, 4)
SIZE = SIDE * SIDE * 16
INPUTS = {"x": np.random.default_rng(1).standard_normal(SHAPE).astype(np.float32)}
WEIGHTS = np.random.default_rng(2).standard_normal(SHAPE).astype(np.float32)
BIAS, SCALE, SHIFT = 0.75, 3.0, -2
EXPECTED = (INPUTS["x"] * WEIGHTS + BIAS) * SCALE + SHIFT

MULTIPLY = """
layout(binding = 0) readonly buffer X { vec4 x[]; };
layout(binding = 1) readonly buffer W { vec4 w[]; };
layout(binding = 2) uniform Bias { float bias; };
layout(binding = 3, rgba32f) writeonly uniform image2D product;
void main() { imageStore(product, AT, x[INDEX] * w[INDEX] + bias); }
"""
RESCALE = """
layout(binding = 0) uniform sampler2D product;
layout(binding = 1) writeonly buffer Y { vec4 y[]; };
layout(push_constant) uniform Push { float scale; };
layout(constant_id = 0) const int SHIFT = 0;
void main() { y[INDEX] = texelFetch(product, AT, 0) * scale + float(SHIFT); }
"""


@functools.cache
def spirv(body):
    source = f"""#version 450
layout(local_size_x = {SIDE}) in;
#define AT ivec2(gl_GlobalInvocationID.xy)
#define INDEX (AT.y * {SIDE} + AT.x)
{body}"""
    command = ["glslc", "--target-env=vulkan1.1", "-fshader-stage=compute", "-", "-o", "-"]
    return subprocess.run(command, input=source.encode(), capture_output=True, check=True).stdout


def toy_plan(folder, *, linear=False, padding=0, **options):
    """y = (x * WEIGHTS + BIAS) * SCALE + SHIFT. `padding` bytes are uploaded before the weights."""
    weights = folder / "weights"
    weights.write_bytes(bytes(12 + padding) + WEIGHTS.tobytes())
    reads = ("storage_buffer", "storage_buffer", "uniform_buffer")
    return Plan(
        resources=(
            Buffer(SIZE, "upload"),
            Buffer(padding + SIZE, content=12),
            Buffer(272, content=bytes(256) + struct.pack("<f", BIAS)),
            Image(SIDE, SIDE, "rgba32f", linear),
            Buffer(SIZE, "readback"),
        ),
        pipelines=(
            Pipeline(spirv(MULTIPLY), (), (*reads, "storage_image"), 0),
            Pipeline(spirv(RESCALE), (SHIFT,), ("sampled_image", "storage_buffer"), 4),
        ),
        dispatches=(
            Dispatch(
                0,
                (Binding(0), Binding(1, padding, SIZE), Binding(2, 256, 16), Binding(3)),
                (1, SIDE, 1),
            ),
            Dispatch(
                1, (Binding(3), Binding(4)), (1, SIDE, 1), struct.pack("<f", SCALE), new_submit=True
            ),
        ),
        inputs=(Port("x", SHAPE, "float32", 0),),
        outputs=(Port("y", SHAPE, "float32", 4),),
        weights=weights,
        **options,
    )


def is_right(samples):
    return all(np.allclose(seen["y"], EXPECTED, rtol=0, atol=1e-5) for seen in samples.outputs)
