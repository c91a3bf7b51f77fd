"""Model files, good and bad."""

import random

import onnx
import pytest

from backend.errors import InputError
from backend.onnx_import import load_model
from tests.backend.cases import CASES, CONV, IMAGE
from tests.backend.graphs import save_model, variant


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.onnx"


@pytest.fixture
def external(path):
    model = onnx.load(save_model(path, "y = Conv(x, w, b)", **CONV))
    onnx.save(model, path, save_as_external_data=True, location="model.data", size_threshold=0)
    return path.with_suffix(".data")


@pytest.mark.parametrize(
    ("body", "tensors", "message"),
    [
        ("y = Conv(x, x2)", {"x": IMAGE, "x2": (5, 5, 1, 1)}, "input 1 must be a constant"),
        (
            'y = Conv<auto_pad="SAME_UPPER", strides=[3,3]>(x, w)',
            {"x": IMAGE, "w": (5, 5, 1, 1)},
            "runtimes disagree",
        ),
        ("y = Conv(x, w)", {"x": (1, 2, 3, 3, 3, 3), "w": (2, 2, 1, 1, 1, 1)}, "it is 4D"),
        (
            "y = Conv(x, w)",
            {"x": IMAGE, "w": (2, 4, 1, 1)},
            "make_y .Conv. is not valid for 2x5x7x6",
        ),
        (
            "y = Conv(x, w)",
            {"x": IMAGE, "w": (2, 5, 9, 9)},
            "make_y .Conv. is not valid for 2x5x7x6",
        ),
        ("y = Add(x, k)", {"x": IMAGE, "k": (4,)}, "make_y .Add. is not valid for 2x5x7x6 and 4:"),
        ("y = Relu(missing)", {"x": IMAGE}, "nothing makes the tensor missing"),
        ("y = Relu(x)", {"x": (1, "height", 4)}, "1 x height x 4.*--shape x="),
        ("y = Relu(x)", {"x": (1, 2**20, 2**20)}, "elements"),
        ("y = Cast<to=11>(x)", {"x": IMAGE}, "output y is empty or float64"),
        ("y = Relu(x)", {"x": IMAGE, "opset": 6}, "its opset is 6"),
        ("k = ConstantOfShape(s); y = Add(x, k)", {"x": (1,), "s": [10**6] * 2}, "elements"),
    ],
)
def test_a_bad_model_is_refused_with_its_cause(path, body, tensors, message):
    with pytest.raises(InputError, match=message):
        load_model(save_model(path, body, **tensors))


def test_shapes_are_checked_against_the_model(path):
    save_model(path, "y = Relu(x)", x=("batch", 3, "width"))
    assert load_model(path, {"x": (2, 3, 9)}).outputs[0].shape == (2, 3, 9)
    with pytest.raises(InputError, match="batch x 3 x width, which 2x4x9 does not fit"):
        load_model(path, {"x": (2, 4, 9)})
    with pytest.raises(InputError, match="no input named z. Its inputs: x"):  # noqa: RUF043
        load_model(path, {"z": (1,)})


@pytest.mark.parametrize("content", [b"", b"PK\x03\x04 a zip file", b"\x08\x09:\xff\xff\x01"])
def test_a_file_that_is_no_model(bench, path, content):
    path.write_bytes(content)
    assert "ONNX model" in bench("run", path, expect=2).stderr


def test_external_weights_run_and_count_in_the_hash(engine, path, external):
    before = load_model(path)
    engine.check(before, variant())
    external.write_bytes(external.read_bytes()[::-1])
    assert load_model(path).sha256 != before.sha256


@pytest.mark.parametrize("damage", ["missing", "short", "outside"])
def test_bad_external_weights(path, external, damage):
    if damage == "missing":
        external.unlink()
    elif damage == "short":
        external.write_bytes(b"1234")
    else:
        model = onnx.load(path, load_external_data=False)
        for tensor in model.graph.initializer:
            tensor.external_data[0].value = "../model.data"
        path = path.parent / "inner" / path.name
        path.parent.mkdir()
        path.write_bytes(model.SerializeToString())
    with pytest.raises(InputError, match="weights"):
        load_model(path)


def test_damaged_files_load_or_are_refused(path):
    rng, refused = random.Random(0), 0
    for body, tensors in CASES.values():
        whole = save_model(path, body, **tensors).read_bytes()
        for _ in range(25):
            damaged = bytearray(whole)
            # The nodes come first and the shapes last. The weights between them can be anything.
            damaged[rng.randrange(-60, min(len(whole), 200))] = rng.choice([0, 1, 2, 7, 64, 255])
            path.write_bytes(damaged)
            try:
                load_model(path)
            except InputError:
                refused += 1
    assert refused > 10 * len(CASES)
