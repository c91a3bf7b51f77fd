"""Whole networks through the planner and a runner, judged against the CPU."""

import functools
from dataclasses import replace

from backend.onnx_import import load_model
from backend.planning.planner import make_plan
from harness.accuracy import Reference
from harness.models import model_inputs
from harness.models.network import Network


def save_small_network(path):
    """One of each kind of block in the built-in models, with channels that are no multiple of 4."""
    net = Network("small", 18)
    x = net.max_pool("pool", net.conv("stem", net.input, 10, 3, 2, activation="Relu"))
    y = net.conv("depthwise", x, 10, 3, depthwise=True, activation="HardSwish")
    gate = net.conv("gate", net.average("squeeze", y), 10, activation="HardSigmoid")
    x = net.add("residual", x, net.conv("project", net.multiply("scale", y, gate), 10))
    logits = net.linear("classifier", net.flatten("flatten", net.average("average", x)), 7)
    path.write_bytes(net.finish(logits).SerializeToString())
    return path


@functools.cache
def _prepared(path):
    model = load_model(path)
    inputs = model_inputs(model, None)
    return model, inputs, Reference(model, inputs)


def judged(runner, path, variant):
    """The accuracy of two inferences, which must agree: the second meets used memory."""
    model, inputs, reference = _prepared(path)
    loaded = runner.load(make_plan(model, replace(variant, gpu=runner.probe())), inputs)
    (outputs,) = loaded.run(2).outputs
    loaded.unload()
    return reference.judge(outputs, variant.precision)
