"""Searches on the strict driver, where we know which candidates are slow, wrong or fatal."""

import json
import re
from dataclasses import replace

import pytest

import reports
from backend.cache import cache_dir
from harness.measuring.budget import QUICK
from harness.tunings.files import read_tuning, read_tunings
from harness.tunings.matching import apply_tunings
from harness.workflows.tune import search
from tests import strict_driver
from tests.harness.tunings.tuned_models import (
    options_for,
    prepare,
    save_two_layers,
    tune,
    use_driver,
)

ONE_VARIANT = {"precision": "fp32", "storage": "buffer"}


def workgroups(labels):
    return {int(re.search(r"workgroup=(\d+)", label)[1]) for label in labels}


def test_a_tuning_is_found_confirmed_used_and_reported(bench, tmp_path):
    """The profile's groups of 32 are slow, and those of 128 are wrong in a third of the runs."""
    model = save_two_layers(tmp_path / "two.onnx", width=20)
    faults = {"slow_workgroup": 32, "only_workgroup": 128, "times": 2, "share_of_runs": 0.3}
    env = strict_driver.install(tmp_path / "driver", "powervr", statistics=1, **faults)
    asked = model, "--device=host", "--profile=pixel10", "--precision=fp32", "--storage=buffer"

    tuned = bench("tune", *asked, "--processes=1", "--fresh", "--json", env=env)
    (found,) = tuned.json["results"]
    assert found["high"] < 1 and found["changed"] == found["layers"] == 2 and found["finished"]
    assert {one["status"] for one in found["rejected"]} == {"wrong"}
    assert workgroups(one["choice"] for one in found["rejected"]) == {128}
    chosen = json.loads((tmp_path / found["file"]).read_text())["choices"]
    assert workgroups(chosen.values()) <= {64, 256}

    ran = bench("run", *asked, "--quick", "--json", env=env)
    (row,) = ran.json["results"]
    assert (row["status"], row["tuning"]) == ("ok", found["tuning"])
    assert "Tuned for this GPU and driver." in ran.stderr
    assert reports.load(bench.results)["tuning"].tolist() == [found["tuning"]]

    # This driver's register count is the workgroup, so it also shows that the choices really ran.
    page = (bench.results / "reports" / ran.json["run"] / "report.html").read_text("utf-8")
    assert "Register Count" in page and "Spill Count" in page and "Binary Size" not in page
    cells = re.findall(r"<td>make_\w+</td>.*>(\d+)%</td>.*>(\d+)</td><td[^>]*>3</td></tr>", page)
    assert len(cells) == 2 and {int(count) for _, count in cells} == workgroups(chosen.values())
    assert min(row["peak_gflops"], row["peak_gb_s"], row["dispatch_us"]) > 0


@pytest.mark.parametrize(
    ("gpu", "fault", "words", "width"),
    [("powervr", "crash", "crashed", 21), ("baseline", "hang", "hung", 22)],
)
def test_a_fatal_candidate_is_a_result(tmp_path, monkeypatch, gpu, fault, words, width):
    """The baseline GPU has no timestamps either."""
    use_driver(monkeypatch, tmp_path, gpu, fault=fault, only_workgroup=128)
    monkeypatch.setenv("VKBENCH_TIMEOUT", "2")
    model = save_two_layers(tmp_path / "two.onnx", width)
    (result,) = tune(options_for(model, **ONE_VARIANT), tmp_path)
    tuning = read_tuning(result.file)
    assert result.status == "ok" and len({one.layer for one in tuning.rejected}) == 2
    assert all(one.status == "failed" and words in one.reason for one in tuning.rejected)
    assert workgroups(one.choice for one in tuning.rejected) == {128}
    assert 128 not in workgroups(tuning.choices.values())


def test_a_search_resumes_and_leaves_no_weights_behind(tmp_path, monkeypatch):
    use_driver(monkeypatch, tmp_path, "powervr")
    options = options_for(save_two_layers(tmp_path / "two.onnx", width=23), **ONE_VARIANT)
    tried, real = [], search.Search._try

    def try_once(self, batch):
        plan = self.plan(batch)
        assert plan.weights is None and self.default.weights.is_relative_to(cache_dir())
        if tried:
            raise KeyboardInterrupt
        tried.append(batch)
        return real(self, batch)

    with monkeypatch.context() as patch:
        patch.setattr(search.Search, "_try", try_once)
        assert tune(options, tmp_path) == []
    (result,) = tune(options, tmp_path, seconds=1e-6, fresh=False)  # time for just one more step
    assert result.tried == 4 and not result.finished


def test_winners_that_slow_the_whole_model_are_dropped(tmp_path, monkeypatch):
    """As when a driver charges time to the wrong dispatch."""
    use_driver(monkeypatch, tmp_path, "powervr", slow_workgroup=128)

    def misled(self, batch):
        return {layer: 0.1 if workgroups([label]) == {128} else 1 for layer, label in batch.items()}

    monkeypatch.setattr(search.Search, "_try", misled)
    model = save_two_layers(tmp_path / "two.onnx", width=24)
    (result,) = tune(options_for(model, **ONE_VARIANT), tmp_path)
    assert read_tuning(result.file).choices == {} and result.tuned_ms == result.default_ms
    assert "The default stays" in result.reason


def test_a_storage_that_is_wrong_is_not_tuned_or_chosen(tmp_path, monkeypatch):
    use_driver(monkeypatch, tmp_path, "powervr", times=2, in_shaders_with=("-dst_image",))
    options = options_for(save_two_layers(tmp_path / "two.onnx", width=25), precision="fp32")
    results = tune(options, tmp_path, seconds=0)
    said = {result.storage: (result.status, bool(result.file)) for result in results}
    assert said == {"texture": ("ok", True), "buffer": ("wrong", False)}


def test_a_faster_storage_replaces_the_profile_s(tmp_path, monkeypatch):
    use_driver(monkeypatch, tmp_path, "powervr", slow_workgroup=32, in_shaders_with=("dst_image",))
    options = options_for(save_two_layers(tmp_path / "two.onnx", width=26), precision="fp32")
    tune(replace(options, budget=replace(QUICK, min_rounds=12)), tmp_path, seconds=0)
    (used,) = apply_tunings(read_tunings(tmp_path), *prepare(options))
    assert used.variant.storage == "buffer" and "in place of the profile's textures" in used.note
