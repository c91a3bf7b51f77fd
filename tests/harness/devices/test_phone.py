"""The shipped Android binary on virtual phones, through a real adb server."""

import hashlib
import os
import shutil
import time

import pytest

import reports
from backend.cache import cache_dir
from backend.runner.build import runner_binary
from harness.devices.files import FOLDER, KEEP_BYTES

QUICK = ("--quick", "--precision", "fp32", "--json")
PROBE = """
from harness.devices import select_one
with select_one(None) as phone, phone.start_runner() as runner:
    print(runner.probe().name)
"""
CHOOSE = """
import sys
from harness.devices import select_devices
for choice in sys.argv[1:]:
    try:
        print([phone.name for phone in select_devices(choice)])
    except Exception as error:
        print(type(error).__name__, str(error).replace("\\n", ""))
"""


def inodes(phone):
    """A file that is pushed again gets a new one."""
    return {file.name: file.stat().st_ino for file in phone.path(FOLDER).iterdir()}


def test_a_run_names_the_real_gpu_and_a_second_pushes_nothing(phone, bench, tiny_model):
    arguments = ("run", tiny_model(), "--device", "pixel10", "--quick", "--json")
    first = bench(*arguments)
    rows = first.json["results"]
    assert [row["precision"] for row in rows] == ["fp32", "highp", "mediump"]
    for row in rows:
        assert (row["device"], row["profile"], row["status"]) == ("Pixel 10", "pixel10", "ok")
        assert (row["storage"], row["workgroup"], row["robust"]) == ("texture", 32, "on")
        assert row["gpu"].startswith("llvmpipe")
        assert row["gpu_mismatch"]
    assert "llvmpipe" in first.stderr
    assert set(reports.load(bench.results)["os_build"]) == {
        phone.shell("getprop ro.build.fingerprint").strip()
    }

    assert phone.path(FOLDER).stat().st_mode & 0o777 == 0o700  # or any app could read the weights
    pushed = inodes(phone)
    assert hashlib.sha256(runner_binary("android-x86_64").read_bytes()).hexdigest() in pushed
    assert len(pushed) >= 4  # the lock, the runner, and weights in single and half precision
    bench(*arguments)
    assert inodes(phone) == pushed
    assert phone.leftovers() == []


def test_all_phones_run_and_an_offline_one_fails_alone(lab, bench, tiny_model, pose):
    pose(lab.phone("Pixel 10a"), "mali")
    pose(lab.phone("Unheard-of 1"), "adreno750")
    gone = lab.phone("Pixel 9")
    gone.power_off()
    outcome = bench("run", tiny_model(), "--device", "all", *QUICK, expect=3)
    assert [
        (row["device"], row["gpu"], row["profile"], row["gpu_mismatch"], row["status"])
        for row in outcome.json["results"]
    ] == [
        ("Pixel 10a", "Mali-G715", "pixel10a", False, "ok"),
        ("Unheard-of 1", "Adreno (TM) 750", "adreno", False, "ok"),
    ]
    assert f"Phone {gone.serial} is not ready" in outcome.stderr


def test_each_way_of_naming_a_phone(lab, bench):
    lab.phone("Pixel 10a")
    lab.phone("Pixel 9")
    lab.phone("Pixel 9")
    lab.phone("Pixel 10a", properties={"ro.serialno": "LAB6001"})  # the first, by another route
    choices = ("pixel10a", "127.0.0.1:6002", "LAB6003", "all", "pixel9", "pixel10", "R5CT1234")
    answers = bench.python(CHOOSE, *choices).finish().stdout.splitlines()
    assert answers[:4] == [
        "['Pixel 10a']",
        "['Pixel 9']",
        "['Pixel 9']",
        "['Pixel 10a', 'Pixel 9 (127.0.0.1:6002)', 'Pixel 9 (127.0.0.1:6003)']",
    ]
    assert answers[4].startswith("InputError More than one phone")
    for absent in answers[5:]:
        assert absent.startswith("ToolError No attached phone")
        assert "127.0.0.1:6001: Pixel 10a (profile pixel10a)" in absent


def test_awkward_names_work_and_execute_nothing(lab, bench, tiny_model, tmp_path):
    awkward = 'it\'s "my" $(touch ran) `touch ran`; modèle 模型'
    phone = lab.phone(f"[bold]{awkward}")
    # A command that ran on the phone would do so in its root folder.
    folder = tmp_path / awkward
    folder.mkdir()
    (folder / f"{awkward}.toml").write_text('inherits = "pixel9"')
    options = ("--profile", folder / f"{awkward}.toml", "--results", folder / "results")
    environment = {"VKBENCH_CACHE": folder / "cache"}
    (folder / "cache").symlink_to(cache_dir())
    runner_binary("android-x86_64")
    [row] = bench("run", tiny_model(awkward), *options, *QUICK, env=environment).json["results"]
    assert (row["model"], row["profile"], row["status"]) == (awkward, awkward, "ok")
    assert row["device"] == f"[bold]{awkward}"
    assert not [*tmp_path.rglob("ran"), *phone.root.rglob("ran")]


def test_a_damaged_file_is_pushed_again_and_stale_ones_go(phone, bench):
    bench.python(PROBE).finish()
    [runner] = phone.path(FOLDER).glob("?" * 64)
    runner.write_bytes(runner.read_bytes()[:-1] + b"!")
    old, recent, draft = (phone.path(FOLDER) / name for name in ("a" * 64, "b" * 64, "c" * 64))
    draft = draft.with_suffix(".part")
    for file in (old, recent, draft):
        file.write_text("weights")
    os.utime(old, (0, time.time() - 40 * 86400))
    surplus = recent.with_name("c" * 64)
    surplus.touch()
    os.truncate(surplus, KEEP_BYTES)
    os.utime(surplus, (0, time.time() - 86400))
    assert "llvmpipe" in bench.python(PROBE).finish().stdout
    assert runner.read_bytes() == runner_binary("android-x86_64").read_bytes()
    assert set(inodes(phone)) == {"lock", runner.name, recent.name}


def test_a_push_that_arrives_damaged_is_never_used(phone, bench):
    phone.path("/system/bin/cat").unlink()
    phone.write("/system/bin/cat", '#!/system/bin/sh\n/opt/bin/toybox cat "$@"; echo noise\n')
    phone.path("/system/bin/cat").chmod(0o755)
    assert "it arrived damaged" in bench("profiles", "--write", "p.toml", expect=3).stderr
    assert set(inodes(phone)) == {"lock"}


def test_a_server_that_is_not_running_is_started(phone, lab, bench):
    lab.adb("kill-server")
    try:
        assert [entry["device"] for entry in bench("devices", "--json").json["devices"]] == ["host"]
        phone.plug_in()
        listing = bench("devices").stdout.splitlines()
        assert listing[1].split() == ["Pixel", "10", phone.serial, "ready", "pixel10", "16", "-"]
    finally:
        lab.adb("kill-server")


@pytest.mark.parametrize(
    "properties", [{"ro.product.cpu.abi": "armeabi-v7a"}, {"ro.build.version.sdk": "27"}]
)
def test_a_phone_that_is_too_old_is_refused(lab, bench, properties):
    lab.phone(properties=properties)
    refused = bench("profiles", "--write", "p.toml", expect=3)
    assert "needs Android 9 or later on arm64-v8a" in refused.stderr


def test_a_written_profile_describes_the_phone_and_selects_it(lab, bench, pose, tiny_model):
    pose(lab.phone("Galaxy [X]", properties={"ro.product.device": "x1"}), "xclipse")
    lab.phone("Pixel 9")
    written = bench("profiles", "--device", "galaxy [x]", "--write", "mine.toml", "--json").json
    assert written["lineage"] == ["mine", "xclipse", "generic"]
    assert (written["limits"]["storage_alignment"], written["gpu"]["vendor_id"]) == (4, 0x144D)
    file = bench.folder / "mine.toml"
    file.write_text(file.read_text().replace("# workgroup = 64", "workgroup = 32"))
    assert "exists already" in bench("profiles", "--write", file, expect=2).stderr
    [row] = bench("run", tiny_model(), "--device", file, *QUICK).json["results"]
    assert (row["device"], row["profile"], row["workgroup"]) == ("Galaxy [X]", "mine", 32)
    assert not row["gpu_mismatch"]


def test_clean_removes_only_our_files_from_a_phone(phone, bench):
    bench.python(PROBE).finish()
    theirs = [f"{FOLDER}/notes.txt", f"{FOLDER}/notes.part", f"/data/local/tmp/{'a' * 64}"]
    for path in theirs:
        phone.write(path, "theirs")
    [cleaned] = bench("clean", "--json").json["cleaned"]
    assert cleaned["freed_bytes"] == runner_binary("android-x86_64").stat().st_size
    assert sorted(phone.shell("find /data/local/tmp -type f").split()) == sorted(theirs)
    phone.shell(f"rm {FOLDER}/notes.*")
    bench("clean")
    assert not phone.path(FOLDER).exists()


def test_clean_removes_only_our_files_from_the_cache(bench, tmp_path, tiny_model):
    cache = tmp_path / "cache"
    theirs = {cache / "models" / "mine.onnx", cache / "weights" / "mine.bin"}
    for path in theirs:
        path.parent.mkdir(parents=True)
        path.write_text("theirs")
    runner_binary("linux-x86_64")
    shutil.copytree(cache_dir() / "runners", cache / "runners", ignore=shutil.ignore_patterns(".*"))
    builtin = "from harness.models.catalog import builtin_path; builtin_path('mobilenet_v2', 32)"
    bench.python(builtin, env={"VKBENCH_CACHE": cache}).finish()
    bench("run", tiny_model(), *QUICK, env={"VKBENCH_CACHE": cache})
    for kind in (f"converted/PyTorch/{'a' * 24}", f"runtimes/{'b' * 64}"):
        (cache / kind).mkdir(parents=True)
        (cache / kind / "model").write_text("ours")
    assert "host: removed" in bench("clean", env={"VKBENCH_CACHE": cache}).stdout
    assert {path for path in cache.rglob("*") if path.is_file()} == theirs
    assert len(reports.load(bench.results)) == 1
