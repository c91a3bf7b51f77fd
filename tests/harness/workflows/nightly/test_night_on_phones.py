"""Nights on virtual phones: in parallel, interrupted, and through Dask."""

import reports
from tests.harness.workflows.nightly.cluster import start_cluster
from tests.harness.workflows.nightly.suites import write_suite
from tests.lab import wait_until
from tests.lab.phone import thermal

QUICK = "echo took 2 ms"
# On a phone with /etc/hold, it says that it has begun and waits.
HELD = f"while [ -e /etc/hold ]; do touch /data/held; sleep 0.1; done; {QUICK}"
DEVICES = ["pixel10", "pixel9"]


def statuses(bench):
    return reports.load(bench.results, "latest").set_index(["device", "model"])["status"].to_dict()


def hold_mid_night(bench, phone, *arguments, env=None):
    """Start a night, and wait until only the second job of `phone` is left."""
    write_suite(bench.folder, DEVICES, a=QUICK, b=HELD)
    phone.write("/etc/hold", "")
    night = bench.start("nightly", "suite.toml", *arguments, env=env)
    wait_until(lambda: len(list(bench.results.glob("nights/*/runs/[!.]*"))) == 3, 200)
    wait_until(phone.path("/data/held").exists)
    return night


def test_a_killed_night_resumes_and_a_dead_phone_fails_alone(bench, cli, lab):
    first, _ = lab.phone("Pixel 10"), lab.phone("Pixel 9")
    night = hold_mid_night(bench, first)
    assert "Another `bench nightly`" in cli("nightly", "suite.toml", expect=3).stderr
    night.kill()
    night.wait()
    assert not list(bench.results.glob("runs/*"))
    first.path("/etc/hold").unlink()
    assert "Jobs done: 3" in bench("nightly", "suite.toml").stderr
    assert list(statuses(bench).values()) == ["unchecked"] * 4

    first.unplug()
    assert "No attached phone matches" in bench("nightly", "suite.toml", expect=3).stderr
    assert statuses(bench) == {
        **{("Pixel 10", model): "failed" for model in "ab"},
        **{("Pixel 9", model): "unchecked" for model in "ab"},
    }
    for page in bench.results.glob("history/*"):
        assert not [word for word in ("127.0.0.1", "LAB600") if word in page.read_text("utf-8")]


def test_a_warm_night_without_a_control_does_not_pass(bench, lab):
    lab.phone("Pixel 9").set_dumpsys("thermalservice", thermal(status=1))
    write_suite(bench.folder, "pixel9", a=QUICK)
    suite = bench.folder / "suite.toml"
    suite.write_text(suite.read_text().replace("[budget]", "[budget]\nmax_wait = 0"))
    assert "could not be judged" in bench("nightly", "suite.toml", expect=3).stderr


def test_a_killed_dask_worker_loses_only_its_phones_unfinished_jobs(bench, lab):
    phones = [lab.phone("Pixel 10"), lab.phone("Pixel 9")]
    address, env, workers = start_cluster(bench, lab, phones)
    night = hold_mid_night(bench, phones[0], "--scheduler", address, env=env)
    workers[0].kill()
    assert "has gone" in night.finish(expect=3).stderr
    assert set(statuses(bench)) == {("Pixel 10", "a"), ("Pixel 9", "a"), ("Pixel 9", "b")}
    assert "127.0.0.1" not in (bench.results / "history/index.html").read_text("utf-8")
