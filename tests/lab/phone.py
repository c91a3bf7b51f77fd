"""One virtual phone: adbd, mksh and toybox in a root of their own, with lavapipe as the GPU."""

import os
import shlex
import shutil
import signal
import subprocess
import time
from contextlib import suppress
from pathlib import Path

HERE = Path(__file__).parent
HOST_LIBRARIES = "/usr/lib/x86_64-linux-gnu"
CODENAMES = {"Pixel 10": "frankel", "Pixel 10a": "stallion", "Pixel 9": "tokay"}

LINKS = {
    "lib": "usr/lib",
    "lib64": "usr/lib64",
    "system/bin/sh": "/opt/bin/mksh",
    "system/bin/linker64": f"{HOST_LIBRARIES}/ld-linux-x86-64.so.2",
    "system/lib64/libvulkan.so": f"{HOST_LIBRARIES}/libvulkan.so.1",
}
SCRIPTS = {
    "bin/sh": '. /etc/environment\nexec /system/bin/sh "$@"',  # what adbd runs commands with
    "system/bin/getprop": "if [ $# = 0 ]; then cat /etc/properties; else\n"
    'sed -n "s/^\\[$1\\]: \\[\\(.*\\)\\]$/\\1/p" /etc/properties; fi',
    "system/bin/dumpsys": 'echo "$1" >>/data/dumpsys.log\n'
    'cat "/etc/dumpsys/$1" 2>/dev/null || echo "Can\'t find service: $1" >&2',
}


def thermal(status=0, skin=30.5, gpu=35.0, cooling=0):
    """What `dumpsys thermalservice` prints. Its cached block is stale, as on a real phone."""
    return (
        f"Thermal Status: {status}\n"
        "Cached temperatures:\n"
        "\tTemperature{mValue=86.00001, mType=0, mName=BIG, mStatus=0}\n"
        "HAL Ready: true\n"
        "Current temperatures from HAL:\n"
        f"\tTemperature{{mValue={gpu}, mType=1, mName=G3D, mStatus=0}}\n"
        f"\tTemperature{{mValue={skin}, mType=3, mName=VIRTUAL-SKIN, mStatus={status}}}\n"
        "Current cooling devices from HAL:\n"
        f"\tCoolingDevice{{mValue={cooling}, mType=3, mName=gpu-cooling}}\n"
    )


def battery(level=90, celsius=28.0, charging=True):
    return (
        "Current Battery Service state:\n"
        "  AC powered: false\n"
        f"  USB powered: {str(charging).lower()}\n"
        f"  level: {level}\n"
        "  scale: 100\n"
        f"  temperature: {round(celsius * 10)}\n"
    )


def wait_until(condition, seconds=60):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"waited {seconds} s for {condition}"
        time.sleep(0.02)
    return value


class VirtualPhone:
    """Made by Lab.phone. The `set_` methods and `write` take effect at once, also mid-run."""

    def __init__(self, lab, port, model, properties, env, share, disk):
        self.serial = f"127.0.0.1:{port}"
        self.root = lab.folder / f"phone-{port}"
        self._lab = lab
        self._properties = {}
        self._lay_out(lab.tools)
        codename = CODENAMES.get(model, "unknown")
        self.set_properties(
            {
                "ro.build.fingerprint": f"virtual/{codename}/{codename}:16/LAB/1:user/test-keys",
                "ro.build.version.release": "16",
                "ro.build.version.sdk": "36",
                "ro.product.cpu.abi": "x86_64",
                "ro.product.device": codename,
                "ro.product.model": model,
                "ro.serialno": f"LAB{port}",
                **properties,
            }
        )
        self.set_env(env)
        self.set_dumpsys("thermalservice", thermal())
        self.set_dumpsys("battery", battery())
        self.set_dumpsys("power", "Power Manager State:\n  mWakefulness=Awake\n")
        namespaces = ["unshare", "--mount", "--pid", "--fork", "--kill-child"]
        boot = [HERE / "boot.sh", self.root, str(port), disk, lab.tools.programs, lab.tools.mesa]
        self._process = lab.start([*namespaces, *boot, *share], f"phone-{port}", port)
        self.plug_in()

    def set_properties(self, properties):
        self._properties |= properties
        lines = (f"[{name}]: [{value}]\n" for name, value in sorted(self._properties.items()))
        self.write("/etc/properties", "".join(lines))

    def set_env(self, env):
        """Replace the extra environment of the processes that start from now on."""
        lines = (f"export {name}={shlex.quote(str(value))}\n" for name, value in env.items())
        self.write("/etc/environment", "".join(lines))

    def set_dumpsys(self, service, text):
        self.write(f"/etc/dumpsys/{service}", text)

    def dumpsys_calls(self, service):
        """How often the service was read, which tells a test how far a run has got."""
        return self.path("/data/dumpsys.log").read_text().split().count(service)

    def path(self, path):
        """Where a path of the phone is on this machine, unless it is on a `disk`."""
        return self.root / path.lstrip("/")

    def write(self, path, text):
        file = self.path(path)
        file.parent.mkdir(parents=True, exist_ok=True)
        draft = file.with_name(f".{file.name}")  # a reader never sees half of it
        draft.write_text(text, encoding="utf-8")
        draft.replace(file)

    def shell(self, command):
        return self._lab.adb("-s", self.serial, "shell", command)

    def unplug(self):
        self._lab.adb("disconnect", self.serial)

    def plug_in(self):
        answer = self._lab.adb("connect", self.serial)
        assert "connected to" in answer, answer

    def processes(self):
        """This machine's id and the command line of each process on the phone."""
        found = {}
        for folder in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                if (folder / "root").readlink() == self.root:
                    words = (folder / "cmdline").read_text().split("\0")
                    found[int(folder.name)] = " ".join(words).strip()
        return found

    def runners(self):
        return [pid for pid, line in self.processes().items() if line.startswith("/data/")]

    def leftovers(self):
        """Every process but adbd."""
        return [line for line in self.processes().values() if not line.endswith("/adbd")]

    def freeze(self, frozen=True):
        """Stop answering without hanging up, as when Wi-Fi goes out of range."""
        for pid, line in self.processes().items():
            if line.endswith("/adbd"):
                os.kill(pid, signal.SIGSTOP if frozen else signal.SIGCONT)

    def power_off(self):
        self._process.stdin.close()
        self._process.wait(30)

    def _lay_out(self, tools):
        shutil.copytree(tools.system, self.root / "system")
        for folder in ("bin", "proc", "data/local/tmp", "system/bin"):
            (self.root / folder).mkdir(parents=True)
        applets = subprocess.check_output([tools.programs / "bin/toybox"], text=True).split()
        for applet in applets:
            (self.root / "system/bin" / applet).symlink_to("/opt/bin/toybox")
        for link, target in LINKS.items():
            (self.root / link).symlink_to(target)
        for script, body in SCRIPTS.items():
            self.write(script, f"#!/system/bin/sh\n{body}\n")
            self.path(script).chmod(0o755)
        self.write("/etc/passwd", "shell:x:2000:2000::/:/bin/sh\n")
        self.write("/etc/group", "shell:x:2000:\n")
        self.write("/data/dumpsys.log", "")
