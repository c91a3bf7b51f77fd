"""Profiles: what the built-in ones say, what they match, and what a user's file may hold."""

from dataclasses import fields
from types import SimpleNamespace
from typing import get_args

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from backend.gpu import FLOAT16, Gpu, Limits
from backend.recipe import PRECISIONS
from device_profiles import SETTINGS, Profile, ProfileError, all_profiles, load_profile
from device_profiles.profile import Limit
from harness.devices import Host, rehearsal_gpu
from harness.devices.phone import Phone
from harness.request.options import Options
from harness.session.session import Session
from harness.support.progress import Line

POWERVR = Gpu("PowerVR D-Series DXT-48-1536 MC1", 0x1010)
G715 = Gpu("Mali-G715", 0x13B5)
XCLIPSE = Gpu("Samsung Xclipse 940", 0x144D)


@pytest.mark.parametrize("name", ["pixel10", "Pixel10", "pixel-10", "Pixel 10", "PIXEL_10"])
def test_a_name_is_found_however_it_is_written(name):
    profile = load_profile(name)
    assert (profile.name, profile.workgroup, profile.tiling) == ("pixel10", 32, "optimal")
    assert (profile.robust, profile.storage) == ("if-supported", "texture")


def test_only_mali_chooses_mediump_and_only_phones_set_lanes():
    for profile in all_profiles():
        assert profile.precision == ("mediump" if "mali" in profile.lineage else "highp")
        assert (profile.lanes is None) == (profile.name == "generic")


def test_every_setting_has_a_reason_and_every_limit_a_source():
    for profile in all_profiles():
        assert set(profile.reasons) == {k for k in SETTINGS if getattr(profile, k) is not None}
        if profile.name != "generic":
            assert set(profile.limits) == set(get_args(Limit))
            assert profile.limits_source


def test_profiles_and_the_backend_use_the_same_names():
    assert set(get_args(Limit)) == {field.name for field in fields(Limits)}
    assert set(get_args(Profile.model_fields["precision"].annotation)) == set(PRECISIONS)


@pytest.mark.parametrize(
    ("model", "codename", "soc", "gpu", "expected"),
    [
        ("Pixel 10 Pro", "blazer", "Tensor G5", POWERVR, "pixel10"),
        ("Pixel 10 Pro Fold", "unheard-of", "", POWERVR, "pixel10"),
        ("Pixel 10a", "stallion", "", G715, "pixel10a"),
        ("Pixel 9a", "tegu", "Tensor G4", G715, "pixel9"),
        ("Pixel 8", "shiba", "Tensor G3", G715, "pixel8"),
        ("Pixel 7a", "lynx", "GS201", Gpu("Mali-G710", 0x13B5), "pixel7"),
        ("Pixel 6", "oriole", "Tensor", Gpu("Mali-G78", 0x13B5), "pixel6"),
        ("SM-S918B", "dm3q", "SM8550", Gpu("Adreno (TM) 740", 0x5143), "galaxy-s23"),
        ("SM-S921U", "e1q", "SM8650", Gpu("Adreno (TM) 750", 0x5143), "galaxy-s24"),
        ("SM-S921B", "e1s", "s5e9945", XCLIPSE, "galaxy-s24-exynos"),
        ("SM-S926B", "unheard-of", "s5e9945", XCLIPSE, "galaxy-s24-exynos"),
        ("SM-S938B", "pa3q", "SM8750", Gpu("Adreno (TM) 830", 0x5143), "galaxy-s25"),
        ("Pixel 11", "cubs", "", Gpu("PowerVR C-Series CXTP-48-1536 MC1", 0x1010), "powervr"),
        ("SM-S711B", "r11s", "s5e9925", Gpu("Samsung Xclipse 920", 0x144D), "xclipse"),
        ("Other", "other", "", Gpu("Mali-G720-Immortalis MC12", 0x13B5), "mali"),
        ("Other", "other", "", Gpu("Turnip Adreno (TM) 650", 0x5143), "adreno"),
        ("Other", "other", "", Gpu("Maleoon 910", 0x19E5), "generic"),
    ],
)
def test_a_phone_gets_its_own_profile_or_its_familys(model, codename, soc, gpu, expected):
    properties = {"ro.product.model": model, "ro.product.device": codename, "ro.soc.model": soc}
    profile = Phone.own_profile(SimpleNamespace(named_profile=None, properties=properties), gpu)
    assert profile.name == expected
    assert profile.matches_gpu(gpu.vendor_id, gpu.name)
    assert sum(known.matches_phone(properties) for known in all_profiles()) <= 1


def test_the_host_is_generic_unless_told_otherwise():
    profile = Host().own_profile(G715)
    assert (profile.name, profile.storage, profile.workgroup) == ("generic", "buffer", 128)
    assert Session(Host(), Options(profile="pixel10"), Line()).profile.name == "pixel10"


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    st.sampled_from(all_profiles()),
    st.builds(Limits, **{f.name: st.integers(0, 32).map(lambda n: 2**n) for f in fields(Limits)}),
)
def test_a_rehearsal_is_within_both_the_gpus_limits_and_the_profiles(profile, limits):
    rehearsed = rehearsal_gpu(profile, Gpu("real", limits=limits))
    assert (rehearsed.name, FLOAT16 in rehearsed.features) == ("real", False)
    for name, value in vars(rehearsed.limits).items():
        bounds = (getattr(limits, name), profile.limits.get(name, getattr(limits, name)))
        assert value in bounds
        assert all(value % b == 0 if "alignment" in name else value <= b for b in bounds)


def test_a_file_inherits_through_other_files(tmp_path):
    (tmp_path / "team.toml").write_text('inherits = "Pixel 10"\n[limits]\nimage_2d = 4096\n')
    mine = tmp_path / "mine.toml"
    mine.write_bytes(b'\xef\xbb\xbfinherits = "team.toml"\r\nworkgroup = 128\r\n')  # as Notepad
    profile = load_profile(str(mine))
    assert profile.lineage == ("mine", "team", "pixel10", "powervr", "generic")
    assert (profile.workgroup, profile.robust) == (128, "if-supported")
    assert (profile.limits["image_2d"], profile.limits["shared_memory"]) == (4096, 32768)
    assert "workgroup" not in profile.reasons
    assert "tiling" in profile.reasons


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"workgrup = 32", "unknown key 'workgrup'. Did you mean workgroup?"),
        (b'workgroup = "32"', "workgroup should be a valid integer, not '32'"),
        (b"workgroup = true", "workgroup should be a valid integer, not True"),
        (b"workgroup = 0", "workgroup should be greater than 0"),
        (b"robust = true", "robust should be 'on', 'off' or 'if-supported', not True"),
        (b"precision = mediump", "not valid TOML: Invalid value (at line 1"),
        (b'[gpu]\nnames = "Mali*"', "gpu.names should be a valid list"),
        (b"[limits]\nworkgroup = 64", "Move it above the first table"),
        (b"[limits]\nuniform_alignment = 48", "limits.uniform_alignment must be a power of two"),
        (b"", "is empty"),
        (b"limits = 3", "limits must be a table"),
        (b'inherits = "pixl9"', "Did you mean pixel9?"),
        (b'inherits = ["mali"]', "inherits must be one profile"),
        (b'inherits = "bad.toml"', "in a circle: bad.toml -> bad.toml"),
        (b'inherits = "gone.toml"', "gone.toml: No such file"),
        ("workgroup = 32".encode("utf-16"), "Save it as UTF-8"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, content, message):
    (tmp_path / "bad.toml").write_bytes(content)
    with pytest.raises(ProfileError) as refusal:
        load_profile(str(tmp_path / "bad.toml"))
    assert message in str(refusal.value)


def test_the_command_lists_and_shows(bench):
    assert "galaxy-s24-exynos" in bench("profiles").stdout
    shown = bench("profiles", "Pixel 9").stdout
    assert "Mali takes highp literally" in shown
    assert "vulkan.gpuinfo.org (CC BY 4.0)" in shown
    assert "Did you mean pixel10?" in bench("profiles", "pixl10", expect=2).stderr
