"""Whole nights on the host. Outside programs print the times, so no test depends on a clock."""

import subprocess
from datetime import timedelta
from pathlib import Path

import numpy as np
import onnx
import onnx.parser
import pytest

import reports
from harness.workflows.nightly.suite import load_suite
from tests.harness.small_models import save_conv
from tests.harness.workflows.nightly.suites import BUDGET, UNTIMED, write_suite
from tests.reports.history.nights import states


def git(*arguments):
    command = ["git", "-c", "user.name=t", "-c", "user.email=t@example.com", *arguments]
    return subprocess.check_output(command, text=True).strip()


def test_an_outside_runtime_is_tracked_from_a_quiet_night_to_an_accepted_regression(cli, root):
    def night(script, commit, expect=0):
        write_suite(Path(), "host", net=script)
        return cli("nightly", "suite.toml", "--commit", commit, "--json", expect=expect).json

    for commit in "abc":
        quiet = night("echo took 10 ms", commit)
    assert [(one["variant"], one["nights"]) for one in quiet["series"]] == [("runtime=net", 3)]

    # It is slow only until the night's first job has been kept.
    kept = f"ls {root.absolute()}/nights/suite-*/runs | grep -q ."
    blip = night(f"if {kept}; then echo took 10 ms; else echo took 20 ms; fi", "d")
    assert (blip["measured_again"], states(blip)) == (1, {"net": "steady"})

    (change,) = night("echo took 13 ms", "e", expect=1)["changes"]
    assert (round(change["ratio"], 6), change["commits"]) == (1.3, "d..e")
    assert (change["cause"], change["suspects"]) == ("us", ["runtime binary"])
    assert list(reports.load(root, "latest")["attempt"]) == [0, 1, 2]
    night("echo took 13 ms", "f", expect=1)
    cli("accept", change["series"])
    assert states(night("echo took 13 ms", "g")) == {"net": "accepted"}
    assert states(night("exit 7", "h", expect=3)) == {"net": "missing"}


def test_the_control_stays_pinned_while_the_model_changes(cli, root):
    variants = UNTIMED
    Path("suite.toml").write_text(f'devices = "host"\nmodels = "net.onnx"\n{variants}{BUDGET}')
    save_conv(Path("net.onnx"))
    git("init", "-q")
    git("add", "net.onnx")
    git("commit", "-qm", "Add a model")
    git("tag", "v1")
    cli("nightly", "suite.toml", "--tag", "extra")
    save_conv(Path("net.onnx"), scale=0.31)
    cli("nightly", "suite.toml")
    old, new = reports.load(root).query("attempt == 0").itertuples()
    assert old.commit == new.commit == git("rev-parse", "HEAD")
    assert (old.tags, new.tags) == ("v1,extra", "v1,dirty")
    assert old.model_hash != new.model_hash
    assert old.control == new.control != ""
    assert new.control_ms > 0
    assert new.low_ms < new.median_ms < new.high_ms
    assert "model file" in next(root.glob("history/series-*.html")).read_text("utf-8")
    cli("report")

    (pin,) = root.glob("controls/*")
    pin.write_bytes(pin.read_bytes()[:100])
    assert f"{pin} is damaged" in cli("nightly", "suite.toml").stderr
    assert pin.stat().st_size == 100
    assert reports.load(root, "latest")["control"][0] not in ("", old.control)


def test_a_wrong_result_fails_its_first_night(cli, root):
    write_suite(Path(), "host", net="echo took 1 ms; head -c 8192 /dev/zero >out.bin")
    save_conv(Path("net.onnx"))
    for file, line in (("net.toml", 'outputs = "out.bin"'), ("suite.toml", 'path = "net.onnx"')):
        Path(file).write_text(f"{Path(file).read_text()}\n{line}\n")
    assert states(cli("nightly", "suite.toml", "--json", expect=1).json) == {"net": "wrong"}


def test_rows_from_the_future_do_not_hide_tonight(cli, root):
    write_suite(Path(), "host", net="echo took 10 ms")
    cli("nightly", "suite.toml")
    rows = reports.load(root)
    rows.assign(started=rows["started"] + timedelta(hours=9)).to_parquet("ahead.parquet")
    assert cli("import", "ahead.parquet", "--json").json["added"] == 1
    write_suite(Path(), "host", net="echo took 30 ms")
    for nights in (3, 4):
        (series,) = cli("nightly", "suite.toml", "--json", expect=1).json["series"]
        assert (series["state"], series["nights"]) == ("regressed", nights)
    cli("accept", "--all")
    assert states(cli("nightly", "suite.toml", "--json").json) == {"net": "accepted"}


def test_suites_of_one_name_keep_apart_and_one_that_moves_goes_on(cli):
    for folder, script in (("a", {"seg": "exit 7"}), ("b", {"det": "echo took 1 ms"})):
        Path(folder).mkdir()
        write_suite(Path(folder), "host", **script)
    cli("nightly", "a/suite.toml", expect=3)
    cli("nightly", "b/suite.toml")
    assert states(cli("history", "--json").json) == {"seg": "missing", "det": "new"}
    Path("b").rename("c")
    assert cli("nightly", "c/suite.toml", "--json").json["series"][0]["nights"] == 2
    write_suite(Path("a"), "host", det="echo took 1.0 ms")
    assert "models.name" in cli("nightly", "a/suite.toml", expect=3).stderr


def test_a_suite_is_the_same_in_every_clone(root):
    def suite_id(folder, origin):
        git("init", "-q", folder)
        git("-C", folder, "remote", "add", "origin", origin)
        write_suite(Path(folder), "host", net="echo took 1 ms")
        return load_suite(Path(folder, "suite.toml")).id

    first = suite_id("a", "git@example.com:team/models.git")
    assert first == suite_id("b", "https://example.com/team/models")
    assert first != suite_id("c", "https://example.com/team/others")


def test_a_new_model_file_is_measured_by_its_outputs_and_gated_on_its_accuracy(cli):
    def night(weights, expect=0):
        model = onnx.parser.parse_model(
            '<ir_version: 9, opset_import: ["": 17]> '
            "g (float[4, 4] x) => (float[4, 4] y) { y = MatMul(x, w) }"
        )
        model.graph.initializer.append(onnx.numpy_helper.from_array(weights, "w"))
        onnx.save(model, "net.onnx")
        return cli("nightly", "suite.toml", "--json", expect=expect).json

    eye, labels = np.eye(4, dtype="f"), np.arange(40) % 4
    np.savez("samples.npz", x=eye[labels], labels=labels)
    table = '[[models]]\npath = "net.onnx"\ndataset = "samples.npz"\n'
    Path("suite.toml").write_text(f'devices = "host"\n{UNTIMED}{BUDGET}{table}')
    night(eye)
    scaled = night(eye * 1.5)
    assert states(scaled) == {"net": "changed"}
    assert scaled["new_models"][0]["outputs_moved"] == pytest.approx(0.5)
    (change,) = night(eye[[1, 0, 2, 3]], expect=1)["changes"]
    assert (change["metric"], change["suspects"]) == ("accuracy", ["model file"])
    assert "from 100.00% to 50.00%" in change["sentence"]


def test_quantized_outputs_move_by_their_size_and_not_by_the_share_that_differ(cli):
    def night(gain):
        model = onnx.parser.parse_model(
            '<ir_version: 9, opset_import: ["": 17]> g (float[4] x) => (uint8[4] y) '
            f"<float gain = {{{gain}}}, float step = {{1.0}}, uint8 zero = {{128}}> "
            "{ scaled = Mul(x, gain) y = QuantizeLinear(scaled, step, zero) }"
        )
        onnx.save(model, "net.onnx")
        return cli("nightly", "suite.toml", "--json").json

    np.savez("in.npz", x=np.float32([-40, 10, 20, 80]))
    table = '[[models]]\npath = "net.onnx"\ninput = "in.npz"\n'
    Path("suite.toml").write_text(f'devices = "host"\n{UNTIMED}{BUDGET}{table}')
    night(1.0)
    assert night(1.1)["new_models"][0]["outputs_moved"] == pytest.approx(0.1)


def test_a_variant_that_stops_appearing_is_missing_until_it_is_retired(cli):
    write_suite(Path(), "host", net="echo took 1 ms")
    cli("nightly", "suite.toml")
    Path("net.toml").write_text(f'name = "renamed"\n{Path("net.toml").read_text()}')
    (problem,) = cli("nightly", "suite.toml", "--json", expect=3).json["problems"]
    assert (problem["variant"], problem["status"]) == ("runtime=net", "failed")
    assert "ran without this variant" in problem["sentence"]
    cli("accept", "--all")
    (series,) = cli("nightly", "suite.toml", "--json").json["series"]
    assert (series["variant"], series["nights"]) == ("runtime=renamed", 2)


def test_a_night_whose_outputs_say_nothing_does_not_pass(cli, root):
    text = "g (float[4,8] x) => (float[4,8] y) { k = Constant<value_float=1e-9>() y = Mul(x, k) }"
    model = onnx.parser.parse_model(f'<ir_version: 9, opset_import: ["": 18]> {text}')
    onnx.save(model, "net.onnx")
    variants = '[variants]\nprecision = "mediump"\n'
    Path("suite.toml").write_text(f'devices = "host"\nmodels = "net.onnx"\n{variants}{BUDGET}')
    (error,) = cli("nightly", "suite.toml", "--json", expect=3).json["errors"]
    assert "could not be judged" in error and "a constant answer would pass" in error
