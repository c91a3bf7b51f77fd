"""A private network with nothing on it but an adb server and virtual phones."""

import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

import adbutils

from tests.lab.phone import HERE, VirtualPhone, wait_until

PROGRAMS = HERE.parents[1] / ".tools" / "lab"
ADB = Path(adbutils.__file__).parent / "binaries" / "adb"
SERVER_PORT = 5037
# USB is not confined by a network namespace, so the server is told to look for nothing.
FIND_NOTHING = {"ADB_USB": "0", "ADB_MDNS": "0", "ADB_EMU": "0"}


@dataclass(frozen=True)
class Tools:
    """What all the labs of a session share."""

    programs: Path
    system: Path  # our part of a phone's /system
    mesa: Path  # lavapipe's shader cache
    adb: Path  # adb, kept away from USB and from the user's keys


def build_tools(folder):
    assert PROGRAMS.is_dir(), f"{PROGRAMS} is missing: run scripts/unpack-lab.sh, or `make test`"
    tools = Tools(PROGRAMS, folder / "system", folder / "mesa", folder / "adb")
    for made in (tools.system / "xbin", tools.system / "lib64", tools.mesa):
        made.mkdir(parents=True)
    compiler = ["cc", "-O1", "-Wall", "-Wextra", "-Werror"]
    library = [*compiler, "-shared", "-fPIC", HERE / "bionic.c"]
    subprocess.check_call([*compiler, HERE / "no_vsock.c", "-o", tools.system / "xbin/no_vsock"])
    for name in ("libc.so", "libdl.so"):
        subprocess.check_call(
            [*library, f"-Wl,-soname,{name}", "-o", tools.system / "lib64" / name]
        )
    settings = " ".join(f"{name}={value}" for name, value in FIND_NOTHING.items())
    tools.adb.write_text(f'#!/bin/sh\nHOME="{folder}" {settings} exec "{ADB}" "$@"\n')
    tools.adb.chmod(0o755)
    return tools


class Lab:
    """Programs see the lab's server and phones only if they are run with `enter` and `env`."""

    def __init__(self, tools, folder):
        self.tools = tools
        self.folder = folder
        self.phones = []
        self._servers = []  # besides the first
        self.enter = []
        self.env = {
            "ANDROID_ADB_SERVER_PORT": str(SERVER_PORT),
            "ADBUTILS_ADB_PATH": str(tools.adb),
        }
        self._network = ""
        # The server lives in the PID namespace of a shell that ends when its stdin closes, so it
        # cannot outlive the tests, however they end.
        namespaces = ["unshare", "--map-root-user", "--net", "--pid", "--fork", "--kill-child"]
        script = 'ip link set lo up && { "$0" server nodaemon & read -r _; }'
        self._process = self.start([*namespaces, "sh", "-c", script, tools.adb], "adb", SERVER_PORT)
        pid = self._process.pid
        self.enter = ["nsenter", f"--target={pid}", "--user", "--net", "--preserve-credentials"]
        self._network = str(Path(f"/proc/{pid}/ns/net").readlink())

    def phone(self, model="Pixel 10", *, properties=None, env=None, share=(), disk=""):
        """Boot a phone and connect it.

        `env` is added to its processes' environment. `share` lists files and folders of this
        machine that it may read, at the same paths. `disk` (like "2m") limits /data/local/tmp.
        """
        port = 6001 + len(self.phones)
        self.phones.append(
            VirtualPhone(self, port, model, properties or {}, env or {}, share, disk)
        )
        return self.phones[-1]

    def move_to_own_server(self, phone):
        """As if the phone were on another host. Returns the port of the one server that sees it."""
        port = str(SERVER_PORT + 1 + len(self._servers))
        script = '"$0" -P "$1" server nodaemon & read -r _'
        command = ["unshare", "--pid", "--fork", "--kill-child", "sh", "-c", script]
        self._servers.append(self.start([*command, self.tools.adb, port], f"adb-{port}", int(port)))
        phone.unplug()
        assert "connected to" in self.adb("-P", port, "connect", phone.serial)
        return port

    def adb(self, *arguments):
        done = subprocess.run(
            [*self.enter, self.tools.adb, *arguments],
            env=os.environ | self.env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=60,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def start(self, command, name, port):
        """Start a process in the lab, and wait until it listens. It must end when stdin closes."""
        log = self.folder / f"{name}.log"
        path = f"{os.environ['PATH']}:/usr/sbin"
        with log.open("w") as output:
            process = subprocess.Popen(
                [*self.enter, *command],
                env=os.environ | self.env | {"PATH": path, "LAB_NETWORK": self._network},
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        wait_until(lambda: process.poll() is not None or _listens(process.pid, port))
        assert process.returncode is None, f"{name} did not start: {log.read_text()}{NO_NAMESPACES}"
        return process

    def close(self):
        for phone in self.phones:
            phone.power_off()
        for server in (*self._servers, self._process):
            server.stdin.close()
            server.wait(30)


NO_NAMESPACES = (
    "The lab needs user namespaces. On Ubuntu 24.04, run the tests as root, or allow them with "
    "`sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0`."
)


def _listens(pid, port):
    try:
        # Until the process has left our network, a listener there would be the user's own.
        if Path(f"/proc/{pid}/ns/net").readlink() == Path("/proc/self/ns/net").readlink():
            return False
        tables = [table.read_text() for table in Path(f"/proc/{pid}/net").glob("tcp*")]
    except OSError:
        return False
    rows = (line.split() for table in tables for line in table.splitlines())
    return any(row[1].endswith(f":{port:04X}") and row[3] == "0A" for row in rows)
