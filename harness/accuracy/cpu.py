"""Runs ONNX graphs on the CPU with onnxruntime."""

import os
import threading
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np
import onnx

from backend.errors import InputError
from backend.onnx_import.pruning import Dependencies
from backend.onnx_import.weights import with_weights_as_inputs
from harness.accuracy.composite import dynamic_steps

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read when the library loads

import onnxruntime

Arrays = Mapping[str, np.ndarray]
NO_WEIGHTS: Arrays = {}
REFERENCE_VERSION = onnxruntime.__version__

# Every onnxruntime that we accept reads these.
SETTLED_OPSET, SETTLED_IR_VERSION = 21, 10
# Pooling memory is quicker, but would keep several copies of what is computed from such a weight.
HUGE_WEIGHT_BYTES = 32 << 20
MOST_WORKERS = 8
DYNAMIC = "DynamicQuantizeLinear"

_worker = threading.local()


@contextmanager
def cpu_pool() -> Iterator[ThreadPoolExecutor]:
    """For many small graphs: each runs on one thread. Leaving it drops the work not yet begun."""
    workers = min(os.cpu_count() or 1, MOST_WORKERS)
    pool = ThreadPoolExecutor(workers, initializer=setattr, initargs=(_worker, "threads", 1))
    try:
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)


def runnable(proto: onnx.ModelProto) -> onnx.ModelProto:
    """A copy that computes the same, without what onnxruntime refuses for no good reason."""
    copy = onnx.ModelProto()
    copy.CopyFrom(proto)
    nodes, names = copy.graph.node, set()
    if any(node.op_type == DYNAMIC for node in nodes):  # a layer may end at any of its outputs
        del nodes[:]
        for node in proto.graph.node:
            nodes.extend(dynamic_steps(node) if node.op_type == DYNAMIC else [node])
    needed = set(Dependencies(nodes).of(output.name for output in proto.graph.output)[0])
    for index, node in reversed(list(enumerate(nodes))):
        if index not in needed:
            del nodes[index]
            continue
        if node.name in names:
            node.name = ""
        names.add(node.name)
        for attribute in node.attribute if node.op_type == "TopK" else ():
            if attribute.name == "sorted":  # any order would do, but only one can be compared
                attribute.i = 1
    # The onnx package stamps files with versions that onnxruntime learns only months later.
    # The oldest opset in which these ops have their present form means the same.
    for opset in copy.opset_import:
        if opset.domain in ("", "ai.onnx") and opset.version > SETTLED_OPSET:
            forms = (onnx.defs.get_schema(n.op_type, opset.version).since_version for n in nodes)
            opset.version = max([SETTLED_OPSET, *forms])
    copy.ir_version = min(copy.ir_version, SETTLED_IR_VERSION)
    return copy


def run_on_cpu(
    name: str, proto: onnx.ModelProto, feeds: Iterable[Arrays], weights: Arrays = NO_WEIGHTS
) -> Iterator[Arrays]:
    """The outputs for each feed. The session and its threads end with the iteration.

    `weights` are those that `proto` lacks, if it is a skeleton.
    """
    if weights:
        proto, weights = with_weights_as_inputs(proto, weights)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = getattr(_worker, "threads", 0)  # 0 is all
    options.log_severity_level = 4  # failures arrive as exceptions
    # No fusions: the reference should share no shortcut with the backend that it checks.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    # In the graph's own order each tensor is freed soon after it is made.
    options.execution_order = onnxruntime.ExecutionOrder.PRIORITY_BASED
    if any(array.nbytes > HUGE_WEIGHT_BYTES for array in weights.values()):
        options.enable_cpu_mem_arena = options.enable_mem_pattern = options.enable_mem_reuse = False
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    names = [output.name for output in proto.graph.output]
    try:
        session = onnxruntime.InferenceSession(
            proto.SerializeToString(), options, ["CPUExecutionProvider"], enable_fallback=False
        )
        for feed in feeds:
            yield dict(zip(names, session.run(names, {**weights, **feed}), strict=True))
    except InputError:  # from reading a feed
        raise
    except Exception as error:  # onnxruntime's exceptions have no base class of their own
        raise InputError(
            f"onnxruntime cannot run {name}, so there is nothing to check results against: {error}"
        ) from error
