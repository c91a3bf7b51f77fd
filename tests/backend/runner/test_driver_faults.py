"""A driver that is missing, slow, wrong or dead."""

import signal
import time

import numpy as np
import pytest

from backend.errors import InputError, ToolError
from backend.runner.build import host_target, runner_binary
from backend.runner.client import HEADER, MAGIC, ReplyKind, Request, Runner
from backend.runner.local import LocalChannel, start_local
from tests import strict_driver
from tests.backend.runner.toy_plan import INPUTS, is_right, toy_plan


def start_with_channel(tmp_path, **settings):
    environment = strict_driver.install(tmp_path / "driver", **settings)
    channel = LocalChannel([runner_binary(host_target())], environment)
    return Runner(channel, str), channel


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("crash", "crashed.*Segmentation fault: strict driver: crashing on request"),
        ("lost", "device was lost.*VK_ERROR_DEVICE_LOST"),
        ("hang", "GPU did not finish within 1 s.*VKBENCH_TIMEOUT"),
        ("stuck", "did not answer within 1 s.*VKBENCH_TIMEOUT"),
    ],
)
def test_a_fatal_fault_is_named_and_leaves_no_process(tmp_path, monkeypatch, plan, fault, message):
    monkeypatch.setenv("VKBENCH_TIMEOUT", "1")
    runner, channel = start_with_channel(tmp_path, fault=fault)
    with runner:
        loaded = runner.load(plan, INPUTS)
        with pytest.raises(ToolError, match=message) as caught:
            loaded.run(1)
        assert "PowerVR" not in str(caught.value)
        assert not runner.alive
        assert channel.process.poll() is not None
        with pytest.raises(ToolError, match="already stopped"):
            loaded.run(1)
        loaded.unload()


def test_powervr_fence_timeouts_after_several_loads_are_recognised(start, plan, monkeypatch):
    monkeypatch.setenv("VKBENCH_TIMEOUT", "2")
    with start("powervr", validate=False, fault="hang", after_loads=8) as runner:
        assert all(is_right(runner.load(plan, INPUTS).run(1)) for _ in range(8))
        with pytest.raises(ToolError, match=r"PowerVR.*load 9 of this runner\. Reboot the phone"):
            runner.load(plan, INPUTS).run(1)


@pytest.mark.parametrize("how", ["stdin", "hang-up"])
def test_a_runner_stuck_in_the_driver_ends_with_its_client(tmp_path, plan, how):
    ignored = signal.signal(signal.SIGHUP, signal.SIG_IGN)  # as under nohup
    runner, channel = start_with_channel(tmp_path, fault="stuck")
    signal.signal(signal.SIGHUP, ignored)
    with runner:
        runner.load(plan, INPUTS)
        body = np.array([0, 1], "<u4").tobytes()
        channel.send(HEADER.pack(MAGIC, Request.TIME_DISPATCHES, len(body)) + body)
        with pytest.raises(TimeoutError):
            while HEADER.unpack(channel.receive(HEADER.size, time.monotonic() + 0.5))[1]:
                pass
        runner.alive = False
        if how == "stdin":
            channel.process.stdin.close()
        else:
            channel.process.send_signal(signal.SIGHUP)
        assert channel.process.wait(20) == (0 if how == "stdin" else -signal.SIGHUP)


def test_a_slow_device_is_not_taken_for_a_hung_one(start, plan, monkeypatch):
    monkeypatch.setenv("VKBENCH_TIMEOUT", "1")
    with start(validate=False, delay_ms=50) as runner:
        # One sample outlasts the timeout and its grace.
        assert is_right(runner.load(plan, INPUTS).run(1, chain=45))


def test_dropped_work_shows_as_a_second_set_of_outputs(start, plan):
    with start(validate=False, fault="skip", after_submits=4) as runner:
        good, dropped = runner.load(plan, INPUTS).run(5).outputs
    assert np.isfinite(good["y"]).all()
    assert np.isnan(dropped["y"]).all()


@pytest.mark.parametrize("settings", [{"drop_upload": 1}, {"linear_images": "corrupt"}])
def test_silent_faults_give_wrong_outputs(start, tmp_path, settings):
    with start(validate=False, **settings) as runner:
        assert not is_right(runner.load(toy_plan(tmp_path, linear=True), INPUTS).run(1))


def test_running_out_of_memory_fails_one_load_and_frees_it(start, tmp_path, log):
    with start(memory_limit=3 << 20) as runner:
        for _ in range(3):
            with pytest.raises(ToolError, match="out of GPU memory"):
                runner.load(toy_plan(tmp_path, padding=2 << 20), INPUTS)
        assert is_right(runner.load(toy_plan(tmp_path, padding=1 << 20), INPUTS).run(1))
    assert log.read_text() == ""


def test_no_driver_gives_the_install_command(monkeypatch, tmp_path):
    monkeypatch.setenv("VK_ICD_FILENAMES", str(tmp_path / "none.json"))
    monkeypatch.setenv("VK_DRIVER_FILES", str(tmp_path / "none.json"))
    with start_local() as runner, pytest.raises(ToolError, match="apt-get install mesa-vulkan"):
        runner.probe()


def test_no_loader_gives_the_install_command(monkeypatch, tmp_path):
    (tmp_path / "libvulkan.so.1").touch()
    monkeypatch.setenv("LD_LIBRARY_PATH", str(tmp_path))
    with start_local() as runner, pytest.raises(ToolError, match="apt-get install libvulkan1"):
        runner.probe()


def test_something_that_is_not_the_runner_is_found_out():
    channel = LocalChannel(["sh", "-c", "echo WARNING: linker: unused entry; cat >/dev/null"])
    with Runner(channel, str) as runner, pytest.raises(ToolError, match=r"garbled.*WARNING"):
        runner.probe()


def test_a_damaged_request_is_refused():
    channel = LocalChannel([runner_binary(host_target())])
    channel.send(HEADER.pack(b"HTTP", Request.PROBE, 0))
    assert (
        HEADER.unpack(channel.receive(HEADER.size, time.monotonic() + 20))[1] == ReplyKind.REFUSED
    )
    channel.close()


@pytest.mark.parametrize("text", ["soon", "0", "nan", "inf"])
def test_a_bad_timeout_is_bad_input(monkeypatch, text):
    monkeypatch.setenv("VKBENCH_TIMEOUT", text)
    with pytest.raises(InputError, match="VKBENCH_TIMEOUT"):
        start_local()
