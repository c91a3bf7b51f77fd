"""bench run"""

from typing import Any

from harness.cli.commands import MODELS, Reply, with_options
from harness.request.parsing import make_options

EXAMPLES = """\b
Examples:
  bench run model.onnx --input photo.npz
  bench run mobilenet_v2 --precision mediump --workgroup 32,64,128
  bench run model.onnx --shape x=1x3x128x128 --shape x=1x3x256x256
  bench run --device host --profile pixel10 --quick
  bench run mobilenet_v2 --precision mediump --sustained 5
  bench run model.onnx --shaders builtin,my-kernels
  bench run model.onnx --runtime builtin,executorch.toml
"""


@with_options("run")
def command(models: list[str] | None = MODELS, **given: Any) -> Reply:
    """Measure and check the variants of models.

    Builds, pushes, measures, checks against onnxruntime, stores and reports. Each LIST is
    comma-separated, and lists multiply.
    """
    options = make_options("run", models, given)
    from harness.cli.printing.run import outcome_json, print_outcome
    from harness.cli.progress import progress_line
    from harness.workflows.run.benchmark import benchmark

    with progress_line() as line:
        outcome = benchmark(options, line)
    print_outcome(outcome)
    return Reply(
        lambda: outcome_json(outcome),
        outcome.exit_status(strict_error_budget=options.max_error is not None),
    )
