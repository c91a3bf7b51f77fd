"""Runs ONNX graphs on the CPU with onnxruntime."""

import os
from collections.abc import Iterable, Iterator, Mapping

import numpy as np
import onnx

from backend.errors import InputError

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read when the library loads

import onnxruntime

Arrays = Mapping[str, np.ndarray]


def run_on_cpu(name: str, proto: onnx.ModelProto, feeds: Iterable[Arrays]) -> Iterator[Arrays]:
    """The outputs for each feed. The session and its threads end with the iteration."""
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4  # failures arrive as exceptions
    # No fusions: the reference should share no shortcut with the backend that it checks.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    # In the graph's own order each tensor is freed soon after it is made.
    options.execution_order = onnxruntime.ExecutionOrder.PRIORITY_BASED
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    names = [output.name for output in proto.graph.output]
    try:
        session = onnxruntime.InferenceSession(
            proto.SerializeToString(), options, ["CPUExecutionProvider"], enable_fallback=False
        )
        for feed in feeds:
            yield dict(zip(names, session.run(names, dict(feed)), strict=True))
    except Exception as error:  # onnxruntime's exceptions have no base class of their own
        raise InputError(
            f"onnxruntime cannot run {name}, so there is nothing to check results against: {error}"
        ) from error
