"""Prints docs/ops.md: python -m backend.op_table > docs/ops.md"""

from itertools import groupby

from backend.onnx_import.nodes import EXPANDED, OLDEST_OPSET
from backend.onnx_import.rewrites import REWRITTEN
from backend.ops import LIMITS

PAGE = """\
# Ops

These {count} ONNX op types run on the GPU, from opset {opset} on. Any other standard op runs too if
its result is a constant, as shape arithmetic is. Shapes, axes, pads and scales must be constants
once the input shapes, and any [inputs of one value](models.md#branches), are fixed.
So must the bounds of a Range.

| ops | limits |
|---|---|
{rows}

`python -m backend.op_table` writes this page. [models.md](models.md) has the types and sizes.
"""


def op_table() -> str:
    limits = LIMITS | dict.fromkeys(EXPANDED, "runs as the ops that ONNX defines it by")
    limits |= dict.fromkeys(REWRITTEN, "[rewritten](quantized.md#onnx-files) as the file loads")
    groups = groupby(sorted(limits, key=lambda op: (limits[op], op)), limits.get)
    rows = "\n".join(f"| {', '.join(ops)} | {limit} |" for limit, ops in groups)
    return PAGE.format(count=len(limits), opset=OLDEST_OPSET, rows=rows)


if __name__ == "__main__":
    print(op_table(), end="")
