"""Each fault: a clear message, exit 3, the finished results kept, and a good next run."""

import signal

import pytest

import reports
from tests.lab import wait_until

QUICK = ("--quick", "--precision", "fp32", "--json")
LOADS_BEFORE_SECOND_MODEL = 3  # two precision probes, and the first model
ENDS_WITHIN_SECONDS = 120  # generous: this tells an end from a hang, on a busy machine too
HOLD = """
import time
from harness.devices import select_one
with select_one(None) as phone:
    phone.start_runner().probe()
    print("holding", flush=True)
    time.sleep(300)
"""


@pytest.fixture
def run(tiny_model):
    return ("run", tiny_model("first"), tiny_model("second"), *QUICK)


def fail_second_model(phone, pose, fault):
    counted = {"after_loads": LOADS_BEFORE_SECOND_MODEL, "tally": "/data/loads"}
    pose(phone, "powervr", fault=fault, **counted)


def statuses(bench):
    return reports.load(bench.results, run="latest").set_index("model")["status"].to_dict()


def check_recovery(phone, bench):
    wait_until(lambda: not phone.leftovers())
    assert statuses(bench) == {"first": "ok", "second": "failed"}
    phone.set_env({})
    bench("run", "second.onnx", *QUICK)
    assert statuses(bench) == {"second": "ok"}


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("crash", "killed by SIGSEGV"),
        ("lost", "device was lost"),
        ("hang", "Reboot the phone"),
        ("stuck", "counts as hung"),
    ],
)
def test_a_driver_fault(phone, bench, pose, run, fault, message):
    fail_second_model(phone, pose, fault)
    patience = {"VKBENCH_TIMEOUT": 3} if fault in ("hang", "stuck") else {}
    assert message in bench(*run, env=patience, expect=3, timeout=ENDS_WITHIN_SECONDS).stderr
    check_recovery(phone, bench)


@pytest.fixture
def midway(phone, bench, pose, run):
    """A run that has finished its first model, and is held in its second."""
    fail_second_model(phone, pose, "stuck")
    phone.write("/data/loads", "")
    running = bench.start(*run)
    wait_until(lambda: phone.path("/data/loads").stat().st_size > LOADS_BEFORE_SECOND_MODEL)
    return running


def test_unplugging(phone, bench, midway):
    phone.unplug()
    failed = midway.finish(3, ENDS_WITHIN_SECONDS).json["results"][1]
    assert failed["reason"].startswith(f"Phone {phone.serial} was disconnected.")
    phone.plug_in()
    check_recovery(phone, bench)


def test_ctrl_c(phone, bench, midway):
    midway.send_signal(signal.SIGINT)
    assert "nterrupted" in midway.finish(3, ENDS_WITHIN_SECONDS).stderr
    assert phone.leftovers() == []
    check_recovery(phone, bench)


def test_a_full_disk(lab, bench, tiny_model):
    phone = lab.phone(disk="1m")
    phone.shell("fallocate -l 700k /data/local/tmp/holiday.mp4")
    run = ("run", tiny_model("first"), tiny_model("second", channels=1024), *QUICK)
    assert "its storage is full" in bench(*run, expect=3, timeout=ENDS_WITHIN_SECONDS).stderr
    assert phone.shell("find /data/local/tmp -name '*.part'") == ""
    phone.shell("rm /data/local/tmp/holiday.mp4")
    check_recovery(phone, bench)


def test_the_lock_keeps_a_second_run_off_and_outlives_no_owner(phone, bench, run):
    owner = bench.python(HOLD)
    assert owner.stdout.readline() == "holding\n"
    refused = bench(*run, expect=3, timeout=ENDS_WITHIN_SECONDS)
    assert f"in use by another run (process {owner.pid} on" in refused.stderr
    assert len(phone.runners()) == 1
    owner.kill()
    bench(*run)
    assert phone.leftovers() == []


def test_a_phone_that_stops_answering_is_given_up_on(phone, bench):
    impatient = "from harness.devices import adb; adb.ANSWER_SECONDS = 1\n"
    phone.freeze()
    running = bench.python(f"{impatient}from harness.cli import main; main()", "clean")
    assert "stopped answering adb" in running.finish(3, ENDS_WITHIN_SECONDS).stderr
    phone.freeze(False)
    bench("clean")
