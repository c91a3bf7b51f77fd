"""Small ONNX models written as text, and running them on the backend beside onnxruntime."""

import os
import re
from dataclasses import dataclass, replace

import numpy as np
import onnx
import onnx.parser
from onnx import numpy_helper

from backend.gpu import ANY_GPU
from backend.onnx_import import load_model
from backend.planning.fingerprint import usable_kernels
from backend.planning.planner import make_plan, tuning_candidates
from backend.recipe import Recipe

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import onnxruntime

# Of the largest output. One op in half is a few roundings of 5e-4 each.
TOLERANCE = {"fp32": 1e-5, "highp": 3e-3, "mediump": 1e-2, "lowp": 1e-2, "f16": 1e-2}
TOLERANCE["int8"] = TOLERANCE["fp32"]


def variant(precision="fp32", storage="buffer", **settings):
    tiling = "optimal" if storage == "texture" else "n/a"
    return replace(Recipe(ANY_GPU, precision, storage, tiling=tiling), **settings)


def save_model(path, body, opset=18, **tensors):
    """`body` is nodes in ONNX's text syntax, split by semicolons. Tensors named y... are outputs.

    Of `tensors`, those named x... are inputs and the others weights. A tuple is a shape to fill
    with seeded values; a list or an array is the value itself.
    """
    rng = np.random.default_rng(0)
    inputs = [f"float[{','.join(map(str, s))}] {n}" for n, s in tensors.items() if n[0] == "x"]
    outputs = dict.fromkeys(re.findall(r"\by\w*", body))
    model = onnx.parser.parse_model(
        f'<ir_version: 10, opset_import: ["" : {opset}, "custom" : 1]>'
        f"test ({', '.join(inputs)}) => ({', '.join(f'float[] {name}' for name in outputs)})"
        f"{{ {body.replace(';', ' ')} }}".replace("float[] x", "float x")
    )
    for node in model.graph.node:
        node.name = f"make_{node.output[0]}"
    for name, value in tensors.items():
        if isinstance(value, tuple) and name[0] != "x":
            value = rng.standard_normal(value) / np.sqrt(np.prod(value[1:]))
            value = np.abs(value) + 0.5 if name.startswith("positive") else value
        if name[0] != "x":
            value = np.asarray(value)
            value = value.astype(np.float32) if value.dtype == np.float64 else value
            model.graph.initializer.append(numpy_helper.from_array(value, name))
    onnx.save(model, path)
    return path


def reference(model, inputs):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(model.proto.SerializeToString(), options)
    return dict(zip((t.name for t in model.outputs), session.run(None, inputs), strict=True))


@dataclass
class Engine:
    runner: object
    gpu: object
    folder: object
    log: object

    def load(self, body, opset=18, **tensors):
        return load_model(save_model(self.folder / "model.onnx", body, opset, **tensors))

    def check(self, model, variant, gpu=None, scale=2):
        """Asserts that the outputs are onnxruntime's and that no validator spoke."""
        rng = np.random.default_rng(1)
        # Values that half holds exactly, so that no comparison or rounding flips at the input.
        inputs = {
            t.name: np.asarray(np.float16(scale * rng.standard_normal(t.shape)), t.dtype)
            for t in model.inputs
        }
        variant = replace(variant, gpu=gpu or self.gpu)
        plan = make_plan(model, variant)
        # A kernel that a tuning's key leaves out could change under it unnoticed.
        keyed = usable_kernels(model, tuning_candidates(model, variant))
        assert {layer.kernel for layer in plan.layers} <= keyed
        self.log.write_text("")
        loaded = self.runner.load(plan, inputs)
        (outputs,) = loaded.run(2).outputs
        loaded.unload()
        for name, expected in reference(model, inputs).items():
            assert outputs[name].shape == expected.shape
            bound = TOLERANCE[variant.precision] * np.abs(expected).max()
            np.testing.assert_allclose(outputs[name], expected, rtol=0, atol=bound, equal_nan=False)
        assert self.log.read_text() == ""
        return plan
