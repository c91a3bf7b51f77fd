"""Runs a Net's translation, on the backend and on the CPU."""

import numpy as np

from backend.onnx_import import model_from_proto
from backend.planning.planner import make_plan
from backend.tflite import translate_tflite
from tests.backend.graphs import reference, variant


def load(net, shapes=None):
    return model_from_proto(translate_tflite(net.content()), "net", shapes)


def run(engine, model, feeds):
    """The outputs on the backend, and on the CPU."""
    inputs = {port.name: array for port, array in zip(model.inputs, feeds, strict=True)}
    loaded = engine.runner.load(make_plan(model, variant(gpu=engine.gpu)), inputs)
    (outputs,) = loaded.run(1).outputs
    loaded.unload()
    return [
        [found[port.name] for port in model.outputs]
        for found in (outputs, reference(model, inputs))
    ]


def assert_agrees(engine, net, expected, shapes=None):
    for outputs in run(engine, load(net, shapes), net.feeds):
        for at, (ours, theirs) in enumerate(zip(outputs, expected, strict=True)):
            assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype), at
            # A requantization may round the other way.
            bound = {"f": 1e-5 * np.abs(theirs).max()}.get(ours.dtype.kind, ours.dtype.char in "bB")
            assert np.abs(ours.astype(float) - theirs).max() <= bound, at
