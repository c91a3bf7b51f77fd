"""bench models"""

from harness.cli.commands import Reply

EXAMPLES = """\b
Examples:
  bench models
  bench run mobilenet_v2
"""
JSON_REPLACES_TEXT = True


def command() -> Reply:
    """List the built-in models."""
    from harness.cli import terminal
    from harness.models import BUILTIN

    terminal.table(["model", "description"], BUILTIN.items())
    terminal.out.print("\nTheir weights are synthetic: seeded and calibrated, not trained.")
    rows = [{"name": n, "description": text, "synthetic": True} for n, text in BUILTIN.items()]
    return Reply(lambda: {"models": rows})
