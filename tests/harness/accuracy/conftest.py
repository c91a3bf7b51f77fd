import pytest

from backend.runner.local import start_local


@pytest.fixture(scope="module")
def runner():
    with start_local() as runner:
        yield runner
