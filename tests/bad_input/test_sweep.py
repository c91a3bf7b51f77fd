"""A fixed part of the sweep. It forks, so it has a process of its own."""

from tests.bad_input.samples import TESTS


def test_bad_input_gets_one_message_and_loses_nothing(bench):
    code = "import sys; from tests.bad_input.sweep import main; sys.exit(main())"
    outcome = bench.python(code, "--sample", 20, env={"PYTHONPATH": TESTS.parent}).finish()
    assert ", 0 ended badly" in outcome.stdout
