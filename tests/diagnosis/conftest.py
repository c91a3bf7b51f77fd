from tests.devices.conftest import pose  # noqa: F401
from tests.measure.test_run import here  # noqa: F401
