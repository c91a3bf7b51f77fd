"""bench run on virtual phones that heat up, get unplugged and come in pairs."""

import signal
from pathlib import Path

import reports
from tests.harness.small_models import save_conv
from tests.lab import battery, thermal, wait_until

ONE_VARIANT = ("--quick", "--precision=fp32", "--json")


def statuses(outcome):
    return {(row["device"], row["model"]): row["status"] for row in outcome.json["results"]}


def test_a_phone_that_heats_up_causes_a_wait_and_a_redo(bench, phone, tmp_path):
    phone.write("/sys/class/devfreq/34f00000.gpu0/cur_freq", "1094000000\n")
    model = save_conv(tmp_path / "conv.onnx")
    options = ("--precision=highp,mediump", "--quick", "--seconds=1", "--json")
    running = bench.start("run", model, "--device=pixel10", *options)
    wait_until(lambda: phone.dumpsys_calls("thermalservice") >= 4)
    phone.set_dumpsys("thermalservice", thermal(status=2, skin=43.0, cooling=1))
    next(line for line in running.stderr if "waiting up to" in line)
    phone.set_dumpsys("thermalservice", thermal())
    outcome = running.finish()

    rounds = reports.load(bench.results, table="rounds")
    (hot,) = rounds.index[rounds["redone"]]
    assert rounds["throttled"].tolist() == rounds["redone"].tolist()
    assert rounds["skin_c"][hot] == 43 and rounds["waited_s"][hot + 1] > 0
    last = rounds.iloc[-1]
    assert (last["battery_percent"], last["screen_on"], last["gpu_mhz"]) == (90, True, 1094)
    for row in outcome.json["results"]:
        assert row["rounds"] == len(rounds) - 1 and not row["throttled"]
        assert (row["device"], row["profile"], row["host"]) == ("Pixel 10", "pixel10", False)
        assert "llvmpipe" in row["gpu"] and row["gpu_mismatch"]
        assert (row["serial"], row["address"]) == ("LAB6001", phone.serial)  # as in a night
    page = Path(outcome.json["report"]).read_text(encoding="utf-8")
    assert "Waited" in page and "1 round was discarded and redone" in page


def test_a_flat_battery_is_refused_with_the_way_round(bench, phone, tmp_path):
    phone.set_dumpsys("battery", battery(level=9, charging=False))
    outcome = bench("run", save_conv(tmp_path / "conv.onnx"), *ONE_VARIANT, expect=3)
    assert "battery at 9%" in outcome.stderr and "--max-wait 0" in outcome.stderr


def test_phones_run_together_and_unplugging_one_fails_only_its_unfinished_work(
    bench, lab, tmp_path
):
    lost, kept = lab.phone("Pixel 10"), lab.phone("Pixel 9")
    kept.set_dumpsys("thermalservice", thermal(status=2))  # it waits while the other one works
    models = [save_conv(tmp_path / f"{name}.onnx") for name in ("one", "two")]
    running = bench.start("run", *models, "--device=all", *ONE_VARIANT, "--seconds=1")
    next(line for line in running.stderr if "Pixel 10: two: measuring" in line)
    wait_until(kept.runners)
    lost.unplug()
    kept.set_dumpsys("thermalservice", thermal())
    assert statuses(running.finish(expect=3)) == {
        ("Pixel 10", "one"): "ok",
        ("Pixel 10", "two"): "failed",
        ("Pixel 9", "one"): "ok",
        ("Pixel 9", "two"): "ok",
    }
    wait_until(lambda: not lost.leftovers() and not kept.leftovers())


def test_ctrl_c_stops_every_phone_and_keeps_finished_results(bench, lab, tmp_path):
    quick, hot = lab.phone("Pixel 10"), lab.phone("Pixel 9")
    hot.set_dumpsys("thermalservice", thermal(status=2))
    models = [save_conv(tmp_path / f"{name}.onnx") for name in ("one", "two")]
    running = bench.start("run", *models, "--device=all", *ONE_VARIANT)
    wait_until(lambda: hot.dumpsys_calls("thermalservice"))
    next(line for line in running.stderr if "Pixel 10: two: measuring" in line)
    running.send_signal(signal.SIGINT)
    outcome = running.finish(expect=3, timeout=60)
    assert statuses(outcome)["Pixel 10", "one"] == "ok"
    assert statuses(outcome)["Pixel 9", "one"] == "failed"
    assert "Interrupted" in outcome.stderr
    wait_until(lambda: not quick.leftovers() and not hot.leftovers())
