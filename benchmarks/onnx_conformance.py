"""Runs ONNX's own node tests on the host's GPU in fp32, and counts passed, refused and wrong.

    python -m benchmarks.onnx_conformance [PATTERN] [--storage texture] [--verbose]

Those tests feed weights, shapes and axes as inputs, where a real model has constants. A case that
is refused is tried once more with all inputs but the first made constant.
"""

import argparse
import re
import sys
import warnings
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import onnx
from onnx import numpy_helper
from onnx.backend.test.loader import load_model_tests

from backend.errors import InputError
from backend.gpu import ANY_GPU
from backend.ir.tensor import is_past_int32
from backend.onnx_import import Model, model_from_proto
from backend.planning.planner import make_plan
from backend.recipe import STORAGES, Recipe
from backend.runner.client import Runner
from backend.runner.local import start_local


def node_tests(pattern: str) -> Iterator[Any]:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # making the cases overflows on purpose
        cases = load_model_tests(kind="node")
    # An "expanded" case is another case again, written out as its definition.
    return (c for c in cases if re.search(pattern, c.name) and "_expanded" not in c.name)


def as_array(value: Any) -> np.ndarray:
    return (
        numpy_helper.to_array(value) if isinstance(value, onnx.TensorProto) else np.asarray(value)
    )


def load_case(case: Any) -> tuple[Model, dict[str, np.ndarray]]:
    proto = onnx.ModelProto()
    proto.CopyFrom(case.model)
    if not all(info.type.HasField("tensor_type") for info in proto.graph.input):
        raise InputError("it takes a sequence or an optional")
    given = zip(proto.graph.input, case.data_sets[0][0], strict=False)
    inputs = {info.name: as_array(value) for info, value in given}
    if not inputs or not next(iter(inputs.values())).size:
        raise InputError("it has no input to compute on")
    if any(map(is_past_int32, inputs.values())):  # as --input refuses it
        raise InputError("an input is past the kernels' 32 bits")
    try:
        return model_from_proto(proto, case.name, {n: a.shape for n, a in inputs.items()}), inputs
    except InputError:
        first, *others = inputs
        proto.graph.initializer.extend(numpy_helper.from_array(inputs[n], n) for n in others)
        model = model_from_proto(proto, case.name, {first: inputs[first].shape})
        return model, {first: inputs[first]}


def run_case(runner: Runner, case: Any, variant: Recipe) -> tuple[str, str]:
    """`passed`, `refused` or `wrong`, and why."""
    try:
        model, inputs = load_case(case)
    except InputError as error:
        return "refused", " ".join(str(error).split())
    loaded = runner.load(make_plan(model, replace(variant, gpu=runner.probe())), inputs)
    outputs = loaded.run(1).outputs[0]
    loaded.unload()
    for port, value in zip(model.outputs, case.data_sets[0][1], strict=True):
        actual, expected = outputs[port.name], as_array(value)
        if (actual.shape, actual.dtype) != (expected.shape, expected.dtype):
            return "wrong", f"{actual.dtype}{actual.shape}, not {expected.dtype}{expected.shape}"
        if actual.dtype.kind == "f":  # at each case's own tolerance
            equal = np.isclose(actual, expected, case.rtol, case.atol, equal_nan=True)
        else:
            equal = actual == expected
        if not equal.all():
            return "wrong", f"{actual[~equal][:4]}, not {expected[~equal][:4]}"
    return "passed", ""


def main() -> int:
    parser = argparse.ArgumentParser("python -m benchmarks.onnx_conformance", description=__doc__)
    parser.add_argument("pattern", nargs="?", default="")
    parser.add_argument("--storage", choices=STORAGES, default="buffer")
    parser.add_argument("--verbose", action="store_true", help="say why each case is refused")
    options = parser.parse_args()
    variant = Recipe(
        ANY_GPU,
        "fp32",
        options.storage,
        tiling="optimal" if options.storage == "texture" else "n/a",
    )
    counts = Counter(passed=0, refused=0, wrong=0)
    with start_local() as runner:
        print(f"{runner.probe().name}, onnx {onnx.__version__}")
        for case in node_tests(options.pattern):
            verdict, why = run_case(runner, case, variant)
            counts[verdict] += 1
            if verdict == "wrong" or (options.verbose and why):
                print(f"{verdict}: {case.name}: {why}", flush=True)
    print(", ".join(f"{count} {verdict}" for verdict, count in counts.items()))
    return int(counts["wrong"] > 0)


if __name__ == "__main__":
    sys.exit(main())
