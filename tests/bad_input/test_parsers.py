"""Seeded damage to what our own parsers read. Each gives a result, or its one kind of error.

TEST_SEEDS=5000 makes the search longer.
"""

import io
import os
import random
import struct
from contextlib import suppress
from dataclasses import astuple, fields
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from backend.errors import InputError, ToolError
from backend.executorch import translate_pte
from backend.gpu import Limits
from backend.ir.tensor import Tensor
from backend.plan import Plan, Port
from backend.runner.client import HEADER, MAGIC, ReplyKind, Runner
from backend.tflite import translate_tflite
from harness.measuring.conditions import SEPARATOR, parse_conditions
from harness.request.parsing import make_options
from harness.request.values import parse_shapes
from harness.runtimes import reading
from reports.exchange.sheet import read_sheet
from reports.store import StoreError
from tests.backend.tflite.cases import CASES as LITERT_CASES
from tests.backend.tflite.files import Net
from tests.bad_input.damage import mutate
from tests.bad_input.samples import APART, TESTS, TEXTS

SEEDS = int(os.environ.get("TEST_SEEDS", 60))
DUMPSYS = f"\n{SEPARATOR}\n".join(
    [
        "Thermal Status: 1\nCurrent temperatures from HAL:\n\tTemperature{mValue=31.5, mType=3}\n"
        "Current cooling devices from HAL:\n\tCoolingDevice{mValue=0, mType=3}",
        "  USB powered: true\n  level: 80\n  scale: 100\n  temperature: 290",
        "  mWakefulness=Awake",
        "396000000",
        "1800000\n2400000",
    ]
)
GPU_FACTS = (
    *(
        "name",
        "vendor_id",
        "device_id",
        "kind",
        "api_version",
        "subgroup_size",
        "feature_shaderFloat16",
    ),
    *("driver_name", "driver_info", "driver_version", "timestamp_bits"),
    *("timestamp_period_ns", "linear_rgba16f", "linear_rgba32f"),
    *(field.name for field in fields(Limits)),
)
REPLIES = b"".join(
    HEADER.pack(MAGIC, ReplyKind.DONE, len(body)) + body
    for body in (
        "".join(f"{fact}=1\0" for fact in GPU_FACTS).encode(),
        struct.pack("<QQdd", 0, 4096, 2.0, 1.0),
        struct.pack("<II4d2f", 2, 1, 1.5, 1.25, 1.5, 1.25, 0.0, 1.0),
    )
)


def dumpsys(data):
    assert all(value is None or np.isfinite(value) for value in astuple(conditions(data)))


def conditions(data):
    return parse_conditions(data.decode(errors="replace"))


def program_log(data):
    runtime = SimpleNamespace(time_pattern=r"took (\S+)", time_unit="s", time_hint="")
    assert np.isfinite(reading.times_ms(runtime, data.decode()) ** 2).all()


def program_output(data):
    array = reading.output_array("y.npy", data, Tensor("y", (1, 3), np.dtype("float32")))
    assert array.dtype.kind in "fiub"


def sheet(data):
    Path("old.csv").write_bytes(data)
    rows, _ = read_sheet(Path("old.csv"))
    assert all(0 < time < np.inf for time in rows["median_ms"])


def shapes(data):
    sides = [side for one in parse_shapes(data.decode()) for s in one.values() for side in s]
    assert all(0 < side < 2**31 for side in sides)


def axes(data):
    names = "precision", "storage", "workgroup", "tiling", "robust"
    parsed = make_options("run", (), dict(zip(names, data.decode().split(" "), strict=False))).axes
    assert all(0 < size < 2**31 for size in parsed.workgroup)


def replies(data):
    stream = io.BytesIO(data)

    def receive(size, _deadline):
        assert size < 1 << 24, "it would wait for hours"
        if len(part := stream.read(size)) < size:
            raise EOFError
        return part

    channel = SimpleNamespace(send=len, receive=receive, last_words=str, close=str)
    plan = Plan([], [], [], [], [Port("y", (2,), "float32", 0)])
    samples = Runner(channel, str).load(plan, {}).run(2)
    assert samples.outputs and len(samples.wall_ms) and (samples.wall_ms > 0).all()


def npy():
    np.save(data := io.BytesIO(), np.ones(3, np.float32))
    return data.getvalue()


def program(data):
    Path("m.pte").write_bytes(data)
    translate_pte(Path("m.pte"))


def program_weights(data):
    Path("m.ptd").write_bytes(data)
    program((APART / "rows.plain.pte").read_bytes())


def pte(name):
    return program, (TESTS / f"harness/models/files/{name}.pte").read_bytes(), False, InputError


def tflite(name):
    LITERT_CASES[name](net := Net())
    net.interpret()
    return translate_tflite, net.content(), False, InputError


# The parser, a sound input, whether that is text, and the error that it may raise.
PARSERS = {
    "dumpsys": (dumpsys, DUMPSYS.encode(), True, ()),
    "dumpsys bytes": (dumpsys, DUMPSYS.encode(), False, ()),
    "program log": (program_log, b"took 1.5\ntook 2e-3\n", True, reading.UnusableError),
    "program output": (program_output, npy(), False, reading.UnusableError),
    "program output header": (program_output, npy(), True, reading.UnusableError),
    "sheet": (sheet, TEXTS["old.csv"].encode(), True, StoreError),
    "sheet bytes": (sheet, TEXTS["old.csv"].encode(), False, StoreError),
    "shapes": (shapes, b"x=1x8,mask=4,mask=16", True, InputError),
    "axes": (axes, b"fp32,highp texture 32,64 linear on", True, InputError),
    **{name: tflite(name) for name in ("convolutions", "slices", "pads", "sparse_weights")},
    **{name: tflite(name) for name in ("resizing", "int8_layers")},
    "replies": (replies, REPLIES, False, ToolError),
    **{name: pte(name) for name in ("rows", "sundries", "encoder.plain", "decoder.fp16")},
    **{
        name: pte(name) for name in ("integers", "codes", "roundings.plain", "words_dynamic_blocks")
    },
    **{name: pte(name) for name in ("residuals", "rotations", "samples", "places")},
    "ptd": (
        program_weights,
        (APART / "_default_external_constant.ptd").read_bytes(),
        False,
        InputError,
    ),
}


@pytest.mark.parametrize("name", PARSERS)
def test_damage_gives_a_sane_result_or_a_refusal(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    parse, sound, text, refusal = PARSERS[name]
    parse(sound)
    failures = {}
    for seed in range(SEEDS):
        try:
            with suppress(refusal):
                parse(mutate(random.Random(seed), text, sound))
        except Exception as error:
            failures[seed] = repr(error)[:100]
    assert not failures, f"{len(failures)} of {SEEDS}: {sorted(set(failures.values()))[:6]}"
