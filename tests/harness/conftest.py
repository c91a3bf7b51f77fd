import pytest

from harness.models.network import Network
from tests import strict_driver


@pytest.fixture
def tiny_model(tmp_path):
    """Writes a two-layer model. Each name has its own weights."""

    def write(name="tiny", channels=8):
        net = Network(name, 8)
        x = net.conv("first", net.input, channels, 3, activation="Relu")
        x = net.flatten("average", net.average("average", x))
        path = tmp_path / f"{name}.onnx"
        path.write_bytes(net.finish(net.linear("last", x, 64)).SerializeToString())
        return path

    return write


@pytest.fixture
def pose():
    """pose(phone, "mali", fault=...) gives a virtual phone the strict driver, as that GPU."""
    return strict_driver.pose
