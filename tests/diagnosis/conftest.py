from tests.measure.test_run import here  # noqa: F401
