import math

import numpy as np
import onnx
import pytest

from backend.errors import InputError
from harness.accuracy.cpu import run_on_cpu
from harness.accuracy.survey import survey
from harness.models import BUILTIN, architectures, builtin_path, resolve_model

# torchvision's parameter counts, less one for each batch-normalized channel: folding turns its
# scale and shift into one bias.
PARAMETERS = {
    "mobilenet_v2": 3_504_872 - 17_056,
    "mobilenet_v3_small": 2_542_856 - 6_056,
    "resnet18": 11_689_512 - 4_800,
}


@pytest.mark.parametrize("name", BUILTIN)
def test_a_builtin_model_is_the_real_architecture_and_well_scaled(name):
    path = builtin_path(name, 32)
    proto = onnx.load(path)
    onnx.checker.check_model(proto, full_check=True)
    assert path.stem == name
    assert sum(math.prod(w.dims) for w in proto.graph.initializer if w.dims) == PARAMETERS[name]
    assert len({node.name for node in proto.graph.node}) == len(proto.graph.node)

    images = np.random.default_rng(1).standard_normal((2, 1, 3, 32, 32), "f4")
    facts = survey(name, proto, {"input": images[0]})
    assert all(0.3 < tensor.peak < 30 for tensor in facts.values() if tensor.varies)
    feeds = [{"input": x} for x in (*images, images[0] + images[1] / 1000)]
    first, other, nudged = (outputs["output"] for outputs in run_on_cpu(name, proto, feeds))
    assert np.abs(other - first).max() > 0.1 * np.abs(first).max()  # the input matters
    assert np.abs(nudged - first).max() < 3e-3 * np.abs(first).max()  # but not chaotically


def test_a_builtin_model_is_the_same_every_time():
    made = architectures.mobilenet_v3_small(32).SerializeToString()
    assert made == builtin_path("mobilenet_v3_small", 32).read_bytes()


def test_what_is_not_a_model_gets_the_nearest_name(tmp_path):
    (tmp_path / "detector.onnx").touch()
    assert resolve_model(str(tmp_path / "detector.onnx")) == tmp_path / "detector.onnx"
    for typed, message in [
        ("mobilenetv2", "Did you mean 'mobilenet_v2'"),
        (str(tmp_path / "detecter.onnx"), "Did you mean '.*/detector.onnx'"),
        (str(tmp_path), "is a folder"),
        ("", "neither a file nor"),
        ("x" * 5000, "xxx"),
    ]:
        with pytest.raises(InputError, match=message):
            resolve_model(typed)
