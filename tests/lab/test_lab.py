"""The lab keeps the tests and the user's machine apart."""

import os
import subprocess

from harness.devices import attached_phones
from tests.lab import thermal
from tests.lab.phone import HERE


def test_outside_the_lab_there_is_no_phone_and_no_adb(phone):
    assert attached_phones() == []
    assert os.environ["ANDROID_ADB_SERVER_PORT"] != "5037"
    assert not os.access(os.environ["ADBUTILS_ADB_PATH"], os.X_OK)


def test_a_phone_is_confined(phone):
    assert phone.shell("id -u").strip() == "2000"
    assert "Seccomp:\t2" in phone.shell("cat /proc/self/status")
    assert phone.shell("cat /proc/net/route").count("\n") <= 1
    assert phone.shell(f"test -e {HERE} || echo hidden").strip() == "hidden"
    assert phone.shell("test -w /usr || echo read-only").strip() == "read-only"


def test_a_phone_boots_only_inside_the_lab(tmp_path):
    elsewhere = ["unshare", "--map-root-user", "--mount", "--net"]
    boot = [*elsewhere, HERE / "boot.sh", tmp_path, "6001", "", tmp_path / "none", tmp_path]
    refused = subprocess.run(boot, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    assert (refused.returncode, refused.stderr) == (1, "boot.sh runs only inside the lab\n")


def test_a_running_phone_can_be_changed(phone):
    phone.set_properties({"ro.soc.model": "Tensor G5"})
    phone.set_env({"GREETING": "it's me"})
    phone.set_dumpsys("thermalservice", thermal(status=3))
    answer = phone.shell("getprop ro.soc.model; echo $GREETING; dumpsys thermalservice")
    assert answer.splitlines()[:3] == ["Tensor G5", "it's me", "Thermal Status: 3"]
    assert phone.dumpsys_calls("thermalservice") == 1
