"""Which tunings a run uses, and what it says of the others."""

import shutil
import tomllib
from copy import copy
from dataclasses import replace

import pytest

import shaders
from backend.errors import InputError
from device_profiles import load_profile
from harness.request.parsing import make_options
from harness.request.variants import with_storage
from harness.tunings.files import Tuning, read_tunings, write_tuning
from harness.tunings.matching import apply_tunings
from harness.tunings.space import space_for
from harness.workflows.diagnose.workarounds import profile_text
from harness.workflows.nightly.job import files_digest
from harness.workflows.nightly.suite import load_suite
from tests.harness.tunings.tuned_models import options_for, prepare, save_two_layers

BOTH = {"precision": "highp,mediump"}


def changed(session, **attributes):
    other = copy(session)
    vars(other).update(attributes)
    return other


class Folder:
    """Writes the tunings that a search might have, and applies them as a run does."""

    def __init__(self, prepared, folder):
        self.session, self.workload, self.variants = prepared
        self.folder = folder

    def write(self, precision, storage="texture", key=None, **fields):
        variant = next(one for one in self.variants if one.precision == precision)
        variant = with_storage(variant, storage, self.session.profile)
        space = space_for(self.session, self.workload.model, variant)
        picks = {layer: labels[-1] for layer, labels in space.labels.items()}
        fields = {
            "model": "two",
            "key": space.key.model_copy(update=key),
            "choices": picks,
        } | fields
        return write_tuning(Tuning(**fields), self.folder)

    def apply(self, profile=None, **axes):
        options = replace(self.session.options, axes=make_options("run", (), BOTH | axes).axes)
        session = changed(self.session, options=options, profile=profile or self.session.profile)
        variants = session.recipes(self.workload.model)
        return apply_tunings(read_tunings(self.folder), session, self.workload, variants)


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    model = save_two_layers(tmp_path_factory.mktemp("model") / "two.onnx", width=30)
    return prepare(options_for(model, **BOTH))


@pytest.fixture
def tunings(prepared, tmp_path):
    return Folder(prepared, tmp_path / "bench-tunings")


def untuned(applied):
    """The note that they share."""
    assert not any(one.tuning or one.variant.choices for one in applied)
    (note,) = {one.note for one in applied}
    return note


def test_variants_are_all_tuned_or_none_is(tunings):
    tunings.write("highp")
    assert "mediump texture differs in its precision (highp)" in untuned(tunings.apply())
    assert len(tunings.apply(precision="highp")[0].variant.choices) == 2
    tunings.write("mediump")
    assert all(len(one.variant.choices) == 2 for one in tunings.apply())
    assert all(one.variant.choices for one in tunings.apply(emulate_mediump=True))


def test_storage_changes_for_all_variants_or_none_and_never_against_the_user(tunings):
    def storages(**asked):
        return {(one.variant.storage, bool(one.variant.choices)) for one in tunings.apply(**asked)}

    tunings.write("highp"), tunings.write("mediump"), tunings.write("mediump", "buffer")
    tunings.write("highp", "buffer", instead_of="texture")
    assert storages() == {("texture", True)}
    tunings.write("mediump", "buffer", instead_of="texture")
    assert storages() == {("buffer", True)}
    pinned = tunings.session.profile.model_copy(update={"pinned": ["storage"]})
    for asked in ({"storage": "texture"}, {"tiling": "optimal"}, {"profile": pinned}):
        assert storages(**asked) == {("texture", True)}


@pytest.mark.parametrize(
    "axes", [{"workgroup": 32}, {"robust": "off"}, {"tiling": "linear"}, {"precise": "make_a"}]
)
def test_an_axis_that_the_user_sets_wins(tunings, axes):
    tunings.write("highp"), tunings.write("mediump")
    assert f"settings ({next(iter(axes))}=" in untuned(tunings.apply(**axes))


def test_a_workgroup_that_cured_a_fault_is_never_tuned_away(tunings, tmp_path):
    text = profile_text(load_profile("pixel10"), {"workgroup": 32}, "Others were wrong.")
    assert tomllib.loads(text)["pinned"] == ["workgroup"]
    (tmp_path / "cure.toml").write_text(text)
    cure = load_profile(str(tmp_path / "cure.toml"))
    tunings.write("highp"), tunings.write("mediump")
    assert untuned(tunings.apply(cure))
    space = space_for(
        changed(tunings.session, profile=cure), tunings.workload.model, tunings.variants[0]
    )
    assert {one.workgroup for each in space.candidates.values() for one in each.values()} == {32}


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"key": {"gpu": "Mali-G715"}}, "differs in its GPU (Mali-G715)"),
        ({"key": {"driver": "v1"}}, "differs in its driver (v1)"),
        ({"key": {"layers": "0"}}, "differs in its layer shapes"),
        ({"choices": {"conv": "tile=9"}}, "a choice that is not on offer"),
    ],
)
def test_a_foreign_or_stale_tuning_is_named_and_not_used(tunings, changes, said):
    tunings.write("highp", **changes)
    assert said in untuned(tunings.apply(precision="highp"))


def test_only_an_edit_to_code_that_the_model_uses_makes_it_stale(tunings, tmp_path, monkeypatch):
    tunings.write("highp")
    monkeypatch.setattr(shaders, "SOURCE_DIR", shutil.copytree(shaders.SOURCE_DIR, tmp_path / "s"))
    source = shaders.SOURCE_DIR / "grid.glsl"
    source.write_bytes(source.read_bytes().replace(b"\n", b"\r\n") + b"// A comment")
    for other in ("softmax.comp", "rows.glsl", "new.comp"):
        (shaders.SOURCE_DIR / other).write_text("const int NEW = 1;")
    assert tunings.apply(precision="highp")[0].variant.choices
    source.write_bytes(source.read_bytes() + b"\nconst int NEW = 1;")
    assert "differs in its shader hash" in untuned(tunings.apply(precision="highp"))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_that_was_renamed_and_saved_on_windows_is_the_same_tuning(tunings, encoding):
    path = tunings.write("highp")
    (before,) = tunings.apply(precision="highp")
    text = path.read_text().replace("\n", "\r\n")
    path.rename(path.with_name("my phone.tuning.json")).write_bytes(text.encode(encoding))
    assert tunings.apply(precision="highp")[0].columns() == before.columns()
    assert tunings.write("highp").name == "my phone.tuning.json"


@pytest.mark.parametrize(
    ("spoil", "said"),
    [
        (lambda text: text[:99], "not JSON"),
        (lambda text: "", "not JSON"),
        (lambda text: "<<<<<<< HEAD\n" + text, "not JSON"),
        (lambda text: "[" * 100_000, "not JSON"),
        (lambda text: '{"name": "another tool"}', "not ours"),
        (lambda text: text.replace('"choices"', '"choises"'), "choices"),
        (lambda text: text.replace('"format": 1', '"format": "one"'), "format"),
    ],
)
def test_a_damaged_file_is_refused_by_name(tunings, spoil, said):
    path = tunings.write("highp")
    path.write_text(spoil(path.read_text()))
    with pytest.raises(InputError, match=f"{path.name}.*{said}"):
        tunings.apply()


def test_one_from_a_newer_release_gives_a_note_and_hinders_no_other(tunings):
    path = tunings.write("highp")
    later = path.read_text().replace('"format": 1', '"format": 2, "more": 0')
    path.rename(path.with_name("later.tuning.json")).write_text(later)
    assert "a newer vkbench can read later.tuning.json" in untuned(tunings.apply())
    tunings.write("highp")
    assert tunings.apply(precision="highp")[0].variant.choices


def test_two_files_that_disagree_are_refused(tunings):
    text = tunings.write("highp").read_text()
    tunings.write("highp", choices={}).with_name("theirs.tuning.json").write_text(text)
    with pytest.raises(InputError, match=r"theirs.tuning.json.*Delete one"):
        tunings.apply()


def test_a_folder_that_is_named_must_exist(tmp_path):
    with pytest.raises(InputError, match="is not one"):
        make_options("run", (), {"tunings": tmp_path / "misspelt"})
    assert make_options("run", (), {"untuned": True}).tunings is None


def test_a_suite_uses_the_tunings_beside_it_and_workers_must_have_the_same(tunings, tmp_path):
    save_two_layers(tmp_path / "two.onnx", width=30)
    suite = tmp_path / "suite.toml"
    suite.write_text('models = ["two.onnx", {path = "two.onnx", name = "plain", untuned = true}]')
    tuned, plain = (entry.options for entry in load_suite(suite).entries)
    assert (tuned.tunings, plain.tunings) == (tunings.folder, None)
    before = files_digest(tuned)
    tunings.write("highp")
    assert files_digest(tuned) != before
