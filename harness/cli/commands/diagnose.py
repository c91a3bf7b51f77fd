"""bench diagnose"""

from typing import Any

from harness.cli.commands import Reply, argument, with_options
from harness.request.parsing import make_options

EXAMPLES = """\b
Examples:
  bench diagnose                                  try the device on single ops
  bench diagnose model.onnx --precision mediump   find the first wrong layer
  bench diagnose model.onnx --max-error 0.01      which layers need fp32?
"""


@with_options("diagnose")
def command(
    model: str | None = argument(
        "MODEL", "A file or a built-in name. Left out, the device is checked."
    ),
    **given: Any,
) -> Reply:
    """Find the first wrong layer, its pattern and a workaround.

    With no model, checks the device on single ops.
    """
    options = make_options("diagnose", () if model is None else [model], given)
    from harness.cli.printing import diagnosis
    from harness.cli.progress import progress_line
    from harness.workflows.diagnose.diagnose import diagnose

    with progress_line() as line:
        report = diagnosis.as_json(diagnose(options, line))
    diagnosis.show(report)
    failing = ("wrong", "imprecise") if options.max_error else ("wrong",)
    return Reply(lambda: report, 3 if report["errors"] else int(report["status"] in failing))
