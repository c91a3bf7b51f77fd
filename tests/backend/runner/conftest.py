import pytest

from backend.runner.local import start_local
from tests import strict_driver
from tests.backend.runner.networks import save_small_network
from tests.backend.runner.toy_plan import toy_plan


@pytest.fixture
def plan(tmp_path):
    return toy_plan(tmp_path)


@pytest.fixture
def log(tmp_path, monkeypatch):
    """The file that gets the stderr of every runner."""
    path = tmp_path / "runner.log"
    path.touch()
    monkeypatch.setenv("VKBENCH_RUNNER_LOG", str(path))
    return path


@pytest.fixture
def start(tmp_path, monkeypatch, log):
    """Starts a runner on the strict driver, under the validation layers unless told otherwise."""

    def start(gpu="mali", *, validate=True, **settings):
        environment = strict_driver.install(tmp_path / "driver", gpu, **settings)
        for name, value in (environment | (strict_driver.VALIDATION if validate else {})).items():
            monkeypatch.setenv(name, value)
        return start_local()

    return start


@pytest.fixture(scope="session")
def small_network(tmp_path_factory):
    return save_small_network(tmp_path_factory.mktemp("network") / "small.onnx")
