"""Every release must use what the first one stored. Never regenerate or edit format_1.

It is a user's folder as release 0.1.0 left it: suite.toml, a tuning, one night with its two
controls, an acceptance, and a second night that was killed after its first job. The tests hold
that release's keys for keys.toml and every_op.onnx.
"""

from pathlib import Path

GOLDEN = Path(__file__).with_name("format_1")
