from tests.harness.workflows.run.test_run import here  # noqa: F401
