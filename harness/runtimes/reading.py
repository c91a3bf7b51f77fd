"""What an outside program's binary, log and output files say."""

import io
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from backend.ir.tensor import Tensor
from harness.devices.device import Ended, ending
from harness.models.npz import read_header
from harness.runtimes.runtime import Runtime, Sign

MS_IN = {"s": 1e3, "ms": 1.0, "us": 1e-3, "ns": 1e-6}
ELF_PROCESSORS = {3: "32-bit x86", 40: "32-bit Arm", 62: "x86_64", 183: "arm64", 243: "RISC-V"}
MISSING_LIBRARY = re.compile(
    r'library "(.+?)" not found|error while loading shared libraries: (.+?): cannot open'
)  # as Android's linker and glibc's put it
CANNOT_START = (126, 127)  # a shell's statuses
SHORTEST, LONGEST = 1e-12, 1e15  # times in any unit; beyond them, statistics overflow
LOG_LINES, LOG_CHARACTERS = 8, 800


class UnusableError(Exception):
    """A launch gave nothing to trust. The message follows the runtime's name."""


def check_processor(binary: Path, processor: str) -> None:
    with binary.open("rb") as file:
        header = file.read(20)
    if header.startswith(b"\x7fELF"):
        built_for = ELF_PROCESSORS.get(int.from_bytes(header[18:], "little"), "another processor")
    else:
        built_for = {b"MZ": "Windows", b"\xcf\xfa": "macOS"}.get(header[:2], processor)
    if built_for != processor:
        raise UnusableError(f"is built for {built_for}, but the device's processor is {processor}")


def check_ending(runtime: Runtime, ended: Ended, log: str) -> None:
    if ended.status is None:
        raise UnusableError(f"hung: it was stopped after {runtime.timeout_s:g} s (`timeout_s`)")
    if ended.status and (found := MISSING_LIBRARY.search(log)):
        raise UnusableError(f"lacks the library {found[1] or found[2]}: add it to `files`")
    if ended.status in CANNOT_START:
        raise UnusableError(
            "could not be started. It must be executable, and built for the device's system: "
            "Android for a phone, Linux for the host"
        )
    if errors := meanings(runtime.error_signs, "log", log):
        raise UnusableError(f"failed: {errors[0]}")
    if ended.status:
        verb = "crashed" if ended.status > 128 else "failed"
        raise UnusableError(f"{verb} ({ending(ended.status)})")


def meanings(signs: Sequence[Sign], where: str, text: str) -> list[str]:
    return [
        sign.means
        for sign in signs
        if sign.where == where
        and bool(re.search(sign.pattern, text, re.MULTILINE)) == (sign.when == "found")
    ]


def times_ms(runtime: Runtime, log: str) -> np.ndarray:
    found = re.findall(runtime.time_pattern, log, re.MULTILINE)
    if not found:
        hint = f". {runtime.time_hint.rstrip('.')}" if runtime.time_hint else ""
        raise UnusableError(f"printed no time that matches '{runtime.time_pattern}'{hint}")
    return np.array([_time(text) for text in found]) * MS_IN[runtime.time_unit]


def _time(text: str) -> float:
    try:
        if SHORTEST < float(text) < LONGEST:
            return float(text)
    except ValueError:
        pass
    raise UnusableError(f"printed '{text[:40]}' as a time, which is not a number above 0")


def output_array(name: str, content: bytes, port: Tensor) -> np.ndarray:
    """An .npy file, or else bare values of the model's own type, in C order."""
    if name.endswith(".npy"):
        try:
            if read_header(io.BytesIO(content), name, len(content)).dtype.kind not in "fiub":
                raise ValueError("it does not hold numbers")
            array = np.lib.format.read_array(io.BytesIO(content))
        except ValueError as error:
            raise UnusableError(f"wrote {name}, which is no .npy file ({error})") from None
        return array.reshape(port.shape) if array.squeeze().shape == _squeezed(port) else array
    if len(content) != port.size * port.dtype.itemsize:
        raise UnusableError(
            f"wrote {len(content)} bytes to {name}, but the model's output '{port.name}' is "
            f"{port.size} values of {port.dtype}"
        )
    return np.frombuffer(content, port.dtype).reshape(port.shape)


def _squeezed(port: Tensor) -> tuple[int, ...]:
    return tuple(side for side in port.shape if side != 1)


def log_end(log: str) -> str:
    """On one line, and without the control characters that would reach the user's terminal."""
    plain = re.sub(r"\x1b\[[0-9;]*m|[\x00-\x08\x0e-\x1f\x7f-\x9f]", "", log[-8 * LOG_CHARACTERS :])
    lines = [line.strip() for line in plain.splitlines() if line.strip()]
    end = " | ".join(lines[-LOG_LINES:])[-LOG_CHARACTERS:]
    return f"Its log ends: {end}" if end else "It printed nothing."
