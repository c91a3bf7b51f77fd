"""--device, against an adb server that lists phones in states which need the user's help."""

import socket

import pytest

from backend.errors import InputError, ToolError
from device_profiles import ProfileError
from harness.devices import attached_phones, select_devices
from tests.lab import ListingServer

NO_PERMISSIONS = (
    "no permissions (user in plugdev group; are your udev rules wrong?); see [http://x]"
)


@pytest.fixture
def server(monkeypatch):
    with ListingServer() as server:
        for name, value in server.env.items():
            monkeypatch.setenv(name, value)
        yield server


@pytest.fixture
def closed_port():
    with socket.socket() as held:  # bound, so that it is nobody else's, but not listening
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


def test_the_host_is_the_default_only_with_no_phone_at_all(server):
    assert [device.name for device in select_devices(None)] == ["host"]
    for choice in ("all", "pixel10", "R5CT1234"):
        with pytest.raises(ToolError, match="No phone is attached"):
            select_devices(choice)


@pytest.mark.parametrize(
    ("state", "remedy"),
    [
        ("unauthorized", "Allow USB debugging"),
        ("offline", "adb reconnect offline"),
        (NO_PERMISSIONS, "usermod -aG plugdev"),
        ("recovery", "Restart it into Android"),
    ],
)
def test_a_phone_that_is_not_ready_gets_its_remedy(server, state, remedy):
    server.listing = f"R5CT1234\t{state}\n"
    for choice in (None, "R5CT1234", "pixel10"):
        with pytest.raises(ToolError, match=remedy):
            select_devices(choice)
    with pytest.raises(ToolError, match=remedy), select_devices("all")[0]:
        pass
    assert select_devices("host")[0].name == "host"


def test_an_unauthorized_phone_stops_a_run_and_shows_in_the_list(server, bench, tiny_model):
    server.listing = "R5CT1234\tunauthorized\n"
    assert "Allow USB debugging" in bench("run", tiny_model(), expect=3).stderr
    phone, host = bench("devices", "--json").json["devices"]
    assert (phone["serial"], phone["state"]) == ("R5CT1234", "unauthorized")
    assert host["state"] == "ready"
    assert host["gpu"]


def test_a_wireless_serial_may_hold_spaces(server):
    serial = "adb-R5CT1234-aBcDeF (2)._adb-tls-connect._tcp"
    server.listing = f"{serial}\toffline\n"
    assert [(phone.serial, phone.state) for phone in attached_phones()] == [(serial, "offline")]


def test_two_phones_need_a_choice_which_android_serial_can_make(server, monkeypatch):
    server.listing = "AAAA\toffline\nBBBB\tunauthorized\n"
    with pytest.raises(InputError, match=r"(?s)--device all.*AAAA.*BBBB"):
        select_devices(None)
    monkeypatch.setenv("ANDROID_SERIAL", "BBBB")
    with pytest.raises(ToolError, match=r"^Phone BBBB is not ready"):
        select_devices(None)


def test_a_misspelt_profile_is_told_from_an_absent_phone(server):
    with pytest.raises(ProfileError, match="Did you mean pixel10"):
        select_devices("pixle10")


def test_the_server_is_found_as_adb_finds_it(monkeypatch):
    with ListingServer("REMOTE\toffline\n") as remote:
        monkeypatch.setenv("ADB_SERVER_SOCKET", f"tcp:localhost:{remote.server_address[1]}")
        assert [phone.serial for phone in attached_phones()] == ["REMOTE"]
    monkeypatch.setenv("ADB_SERVER_SOCKET", "localabstract:adb")
    with pytest.raises(InputError, match="tcp:HOST:PORT"):
        attached_phones()


def test_a_remote_server_that_is_down_starts_no_local_one(monkeypatch, tmp_path, closed_port):
    adb = tmp_path / "adb"
    adb.write_text(f"#!/bin/sh\ntouch {tmp_path}/started\n")
    adb.chmod(0o755)
    monkeypatch.setenv("ADBUTILS_ADB_PATH", str(adb))
    monkeypatch.setenv("ADB_SERVER_SOCKET", f"tcp:127.0.0.1:{closed_port}")
    with pytest.raises(ToolError, match=f"No adb server answers at 127.0.0.1:{closed_port}"):
        select_devices(None)
    assert not (tmp_path / "started").exists()


def test_without_adb_the_host_is_not_chosen_silently(monkeypatch, closed_port):
    monkeypatch.setenv("ANDROID_ADB_SERVER_PORT", str(closed_port))
    with pytest.raises(ToolError, match="apt-get install adb"):
        select_devices(None)
