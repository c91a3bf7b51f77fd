"""Whole nights on the host. Outside programs print the times, so no test depends on a clock."""

import subprocess
from pathlib import Path

import reports
from tests.measure.small_models import save_conv
from tests.nightly.nights import states
from tests.nightly.suites import BUDGET, write_suite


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
    kept = f"ls {root.absolute()}/nights/suite/runs | grep -q ."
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
    variants = '[variants]\nprecision = "fp32"\n'
    Path("suite.toml").write_text(f'devices = "host"\nmodels = "net.onnx"\n{variants}{BUDGET}')
    save_conv(Path("net.onnx"))
    git("init", "-q")
    git("add", "net.onnx")
    git("commit", "-qm", "Add a model")
    git("tag", "v1")
    cli("nightly", "suite.toml", "--tag", "extra")
    save_conv(Path("net.onnx"), scale=0.31)
    cli("nightly", "suite.toml")
    old, new = reports.load(root).itertuples()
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
    assert "pinned anew" in cli("nightly", "suite.toml").stderr
    assert reports.load(root, "latest")["control"][0] not in ("", old.control)


def test_a_wrong_result_fails_its_first_night(cli, root):
    write_suite(Path(), "host", net="echo took 1 ms; head -c 8192 /dev/zero >out.bin")
    save_conv(Path("net.onnx"))
    for file, line in (("net.toml", 'outputs = "out.bin"'), ("suite.toml", 'path = "net.onnx"')):
        Path(file).write_text(f"{Path(file).read_text()}\n{line}\n")
    assert states(cli("nightly", "suite.toml", "--json", expect=1).json) == {"net": "wrong"}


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
