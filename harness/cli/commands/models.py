"""bench models"""

from harness.cli.commands import shared_options as shared

EXAMPLES = """\b
Examples:
  bench models
  bench run mobilenet_v2
"""


def command(json_output: shared.Json = False) -> None:
    """List the built-in models."""
    from harness.cli import terminal
    from harness.models import BUILTIN

    if json_output:
        rows = [{"name": n, "description": text, "synthetic": True} for n, text in BUILTIN.items()]
        terminal.print_json({"models": rows})
        return
    terminal.table(["model", "description"], BUILTIN.items())
    terminal.out.print("\nTheir weights are synthetic: seeded and calibrated, not trained.")
