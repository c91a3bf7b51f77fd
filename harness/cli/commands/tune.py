"""bench tune"""

from typing import Annotated, Any

import typer

from backend.errors import InputError, ToolError
from harness.cli.commands import shared_options as shared
from harness.request.parsing import make_options
from harness.support.disk import is_disk_full

EXAMPLES = """\b
Examples:
  bench tune model.onnx                 `bench run` then uses what it finds
  bench tune model.onnx --precision mediump --seconds 600
  bench tune model.onnx --seconds 0     confirm what an earlier search found
"""


@shared.with_options("tune")
def command(
    models: Annotated[list[str], typer.Argument(metavar="MODEL", help="Files or built-in names.")],
    *,
    json_output: shared.Json = False,
    **given: Any,
) -> None:
    """Search the device for each layer's fastest right kernel.

    Keeps the winners only if the whole model is faster with them. `bench run` then uses them.
    Run it again to go on searching.
    """
    options = make_options("tune", models, given)
    from harness.cli import terminal
    from harness.cli.printing import tune as text
    from harness.cli.progress import progress_line
    from harness.workflows.tune.tuner import Tuner

    tuner, errors = Tuner(options), []
    try:
        with progress_line() as line:
            tuner.run(line)
    except (ToolError, InputError, KeyboardInterrupt) as error:
        if not tuner.started or (isinstance(error, InputError) and not is_disk_full(error)):
            raise
        errors.append(f"{str(error) or 'Interrupted.'} The same command goes on from here.")
    statuses = {result.status for result in tuner.results if result.asked}
    if not errors and ("failed" in statuses or statuses == {"unsupported"}):
        errors.append("Not every variant could be tuned.")
    text.show(tuner.results, terminal.console(json_output))
    for problem in errors:
        terminal.paragraph(f"error: {problem}", to=terminal.err)
    if json_output:
        gpu, rows = tuner.setup.gpu, [text.as_json(result) for result in tuner.results]
        facts = {"device": tuner.setup.device.name, "gpu": gpu.name, "driver": gpu.driver}
        terminal.print_json({**facts, "results": rows, "errors": errors})
    raise typer.Exit(3 if errors else int("wrong" in statuses))
