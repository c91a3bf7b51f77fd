import re

from tests.lab import ListingServer


def statuses(outcome):
    return {check["name"]: check["status"] for check in outcome.json["checks"]}


def test_a_healthy_machine_is_ready(bench):
    outcome = bench("doctor")
    assert re.search(r"^ok +Vulkan loader +finds .*llvmpipe", outcome.stdout, re.MULTILINE)
    assert outcome.stdout.endswith("Ready to run.\n")
    assert not list(bench.folder.iterdir())


def test_what_is_missing_comes_with_its_install_command(bench):
    nothing = dict.fromkeys(("PATH", "VULKAN_SDK", "ANDROID_NDK_HOME"), bench.folder)
    nothing |= dict.fromkeys(("VK_ICD_FILENAMES", "VK_DRIVER_FILES"), bench.folder / "none.json")
    outcome = bench("doctor", env=nothing, expect=3)
    assert "apt-get install glslc" in outcome.stdout
    assert "apt-get install libvulkan1 mesa-vulkan-drivers" in outcome.stdout
    assert "Needs attention: glslc, Vulkan loader." in outcome.stdout


def test_each_step_is_tried_on_a_phone(phone, bench, pose):
    pose(phone, "powervr", honour_mediump=True)
    outcome = bench("doctor", "--device", phone.serial, "--json")
    assert set(statuses(outcome).values()) == {"ok"}
    assert {"push", "fp32 buffer", "fp32 texture", "mediump texture"} < set(statuses(outcome))
    report = (bench.folder / outcome.json["report"]).read_text()
    assert re.search(r"mediump probe +computed in half", report)
    assert "PowerVR D-Series" in report
    assert "6001" not in report


def test_a_wrong_driver_is_told_from_a_failed_one(phone, bench, pose):
    pose(phone, "powervr", fault="skip", after_loads=2)
    assert statuses(bench("doctor", "--device", "pixel10", "--json", expect=1))["fp32 buffer"] == (
        "wrong"
    )
    pose(phone, "powervr", fault="crash", after_loads=2, until_loads=3, tally="/data/loads")
    found = statuses(bench("doctor", "--device", "pixel10", "--json", expect=3))
    assert (found["fp32 buffer"], found["fp32 texture"]) == ("failed", "ok")


def test_no_serial_reaches_the_report_through_an_error(bench):
    with ListingServer("R5CT1234\tunauthorized\n9A2B77XY\toffline\n") as server:
        outcome = bench("doctor", "--device", "R5CT0000", env=server.env, expect=3)
    assert "R5CT1234" in outcome.stdout
    report = (bench.folder / "vkbench-doctor.txt").read_text()
    assert "Phone <serial> is not ready" in report
    assert not re.search("R5CT|9A2B", report)
