import contextlib
import zipfile

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from backend.errors import InputError
from harness.models import model_inputs, npz_shapes
from tests.harness.accuracy.judged_models import Chain


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return Chain(2, 3).then("Relu").load(tmp_path_factory.mktemp("model"))


def test_seeded_inputs_repeat(model):
    first, second = (model_inputs(model, None)["x"] for _ in range(2))
    assert (first.shape, first.dtype) == ((2, 3), np.float32)
    assert np.array_equal(first, second)
    assert first.std() > 0


def test_arrays_arrive_in_the_models_type_and_order(model, tmp_path):
    x = np.arange(6, dtype=">f8").reshape(3, 2).T
    np.savez(tmp_path / "in.npz", x=x)
    loaded = model_inputs(model, tmp_path / "in.npz")["x"]
    assert loaded.tobytes() == np.array([0, 2, 4, 1, 3, 5], np.float32).tobytes()
    assert npz_shapes(tmp_path / "in.npz") == {"x": (2, 3)}


@pytest.mark.parametrize(
    "arrays",
    [
        {},
        {"image": np.ones((2, 4))},
        {"x": np.ones((3, 2))},
        {"x": np.ones((2, 3), np.uint8)},
        {"x": np.full((2, 3), "text")},
        {"x": np.ones((2, 3)), "more": np.ones(1)},
    ],
)
def test_a_mismatch_says_what_the_model_expects(model, arrays, tmp_path):
    np.savez(tmp_path / "in.npz", **arrays)
    with pytest.raises(InputError, match=r"expects 'x' \(float32 2x3\)"):
        model_inputs(model, tmp_path / "in.npz")


@pytest.mark.parametrize("value", [np.nan, 1e300])
def test_values_must_be_finite(model, value, tmp_path):
    np.savez(tmp_path / "in.npz", x=np.full((2, 3), value))
    with pytest.raises(InputError, match="not finite"):
        model_inputs(model, tmp_path / "in.npz")


def test_other_files_are_refused_and_nothing_is_unpickled(tmp_path):
    np.savez(tmp_path / "objects.npz", x=np.array([{}], object))
    np.save(tmp_path / "single.npy", np.ones(3))
    with zipfile.ZipFile(tmp_path / "texts.zip", "w") as archive:
        archive.writestr("x.txt", "text")
    for name, message in {
        "objects.npz": "plain arrays",
        "single.npy": "numpy.savez",
        "texts.zip": "other files",
        "absent.npz": "No such file",
        ".": "Is a directory",
    }.items():
        with pytest.raises(InputError, match=message):
            npz_shapes(tmp_path / name)


@settings(derandomize=True, deadline=None, database=None, max_examples=200)
@given(at=st.integers(0, 400), byte=st.integers(0, 255), cut=st.booleans(), packed=st.booleans())
def test_a_damaged_file_is_refused_or_read_whole(model, at, byte, cut, packed):
    path, x = model.path.with_name("damaged.npz"), np.arange(6.0).reshape(2, 3)
    (np.savez_compressed if packed else np.savez)(path, x=x)
    content = path.read_bytes()
    path.write_bytes(content[:at] + bytes([byte]) + (b"" if cut else content[at + 1 :]))
    with contextlib.suppress(InputError):
        assert np.array_equal(model_inputs(model, path)["x"], x)
