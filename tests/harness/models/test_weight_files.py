"""A .pte file whose weights lie in .ptd files beside it."""

import shutil
from pathlib import Path

import pytest

from backend.errors import InputError
from harness.models import resolve_model
from harness.workflows.nightly.job import files_digest
from tests.harness.runtimes.programs import options

FILES = Path(__file__).with_name("files")


@pytest.fixture
def model(tmp_path):
    return shutil.copytree(FILES / "apart", tmp_path / "apart") / "rows.plain.pte"


@pytest.fixture
def weights(model):
    return model.with_name("_default_external_constant.ptd")


def retrain(source, target):
    data = bytearray(source.read_bytes())
    data[-4] ^= 1  # in the last weight
    target.write_bytes(data)


def state(model):
    return resolve_model(str(model)).read_bytes(), files_digest(options([model], ["builtin"]))


def test_new_weights_change_the_conversion_and_a_nights_digest(model, weights):
    before = state(model)
    retrain(weights, weights)
    assert all(old != new for old, new in zip(before, state(model), strict=True))


def test_the_weights_of_another_model_change_neither(model):
    before = state(model)
    for other in model.parent.glob("vulkan_*.ptd"):
        other.unlink()
    assert state(model) == before


def test_files_that_disagree_are_refused_until_one_has_the_models_name(model, weights):
    first = resolve_model(str(model)).read_bytes()
    retrain(weights, other := model.with_name("other.ptd"))
    with pytest.raises(InputError, match=r"other\.ptd differ in .* rows\.plain\.ptd"):
        resolve_model(str(model))
    other.rename(model.with_suffix(".ptd"))
    assert resolve_model(str(model)).read_bytes() != first


def test_a_missing_file_is_refused_though_the_conversion_is_cached(model, weights):
    resolve_model(str(model))
    weights.unlink()
    with pytest.raises(InputError, match=r"rows\.plain\.pte: its weight 'mix\.\w+' .* no \.ptd"):
        resolve_model(str(model))


def test_a_model_with_its_weights_inside_opens_no_other_file(tmp_path):
    (tmp_path / "rows.ptd").write_text("damaged")
    assert resolve_model(str(shutil.copy(FILES / "rows.pte", tmp_path))).is_file()
