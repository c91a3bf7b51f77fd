"""bench tune"""

from typing import Any

from harness.cli.commands import Reply, argument, with_options
from harness.request.parsing import make_options

EXAMPLES = """\b
Examples:
  bench tune model.onnx                 `bench run` then uses what it finds
  bench tune model.onnx --precision mediump --seconds 600
  bench tune model.onnx --seconds 0     confirm what an earlier search found
"""


@with_options("tune")
def command(
    models: list[str] = argument("MODEL", "Files or built-in names.", ...), **given: Any
) -> Reply:
    """Search the device for each layer's fastest right kernel.

    Keeps the winners only if the whole model is faster with them. `bench run` then uses them.
    Run it again to go on searching.
    """
    options = make_options("tune", models, given)
    from harness.cli.printing import tune as text
    from harness.cli.progress import progress_line
    from harness.workflows.tune.tuner import tune

    with progress_line() as line:
        outcome = tune(options, line)
    text.show(outcome)
    return Reply(lambda: text.as_json(outcome), outcome.exit_status())
