"""Each step of a run, one at a time, on a device that nobody has tried yet."""

import tempfile
from contextlib import ExitStack, suppress
from dataclasses import asdict, replace
from pathlib import Path

from backend.errors import ToolError
from backend.gpu import Gpu
from backend.onnx_import import load_model
from backend.planning.planner import make_plan
from harness.accuracy import Reference
from harness.devices.adb import Server
from harness.devices.selection import attached_phones, select_one
from harness.models import model_inputs
from harness.models.network import Network
from harness.request.options import Options
from harness.session.output_check import OutputCheck
from harness.session.session import Session
from harness.session.shared_runner import computes_in_half
from harness.session.trial import Repeats, try_plan
from harness.support.progress import Line
from harness.workflows.doctor.checkup import Check, Checkup

RUNS = Repeats(3)


def check_device(checkup: Checkup, choice: str) -> None:
    with ExitStack() as held:
        with checkup.step("find") as check:
            _hide_serials(checkup, choice)
            device = select_one(choice)
            check.detail = device.describe()
        if check.status != "ok":
            return
        for name, prepare in device.preparations(held).items():
            with checkup.step(name) as check:
                check.detail = prepare()
            if check.status != "ok" and name != "conditions":  # the later steps do without them
                return
        session = Session(device, Options(), Line())
        held.callback(session.runner.close)
        with checkup.step("GPU") as check:
            check.detail = _describe(session.gpu)
        if check.status != "ok":
            return
        with checkup.step("profile") as check:
            _match(check, session)
        _compute(checkup, session)


def _hide_serials(checkup: Checkup, choice: str) -> None:
    """Messages may name any attached phone, or repeat a mistyped serial."""
    if choice == "host":
        return
    checkup.hide(f"'{choice}'", "<device>")
    checkup.hide(Server().host, "<server>")
    with suppress(ToolError):
        for phone in attached_phones():
            checkup.keep_private(phone)


def _describe(gpu: Gpu) -> str:
    facts = asdict(gpu)
    name, limits = facts.pop("name"), facts.pop("limits")
    facts |= {key: f"0x{facts[key]:X}" for key in ("vendor_id", "device_id")}
    facts["features"] = " ".join(gpu.features)
    facts["memory_types"] = " ".join(f"0x{flags:X}" for flags in gpu.memory_types)
    return "\n".join([name, *(f"{key}: {value}" for key, value in (facts | limits).items())])


def _match(check: Check, session: Session) -> None:
    profile, gpu = session.profile, session.gpu
    check.detail = profile.name
    if not profile.matches_gpu(gpu.vendor_id, gpu.name):
        check.status = "note"
        check.detail += f", but {gpu.name} is not that profile's GPU. Results will say so."
    elif session.device.properties and not profile.names_a_phone:
        check.status = "note"
        check.detail += ", as this phone has none of its own. `bench profiles --write` makes one."


def _compute(checkup: Checkup, session: Session) -> None:
    """Six loads at most, as some PowerVR drivers are reported to stall after about eight."""
    for precision in ("mediump", "highp"):
        with checkup.step(f"{precision} probe") as check:
            in_half = computes_in_half(session.runner.get(), precision)
            check.detail = f"computed in {'half' if in_half else 'full'} precision"
            if in_half is None:
                check.status, check.detail = "wrong", "its sum is that of neither precision"

    with tempfile.TemporaryDirectory() as folder:
        model = load_model(_write_small_model(Path(folder) / "doctor.onnx"))
    inputs = model_inputs(model, None)
    reference = Reference(model, inputs)
    variants = session.recipes()
    plainest = replace(variants[0], storage="buffer", tiling="n/a")
    for variant in dict.fromkeys([plainest, *variants[:3]]):
        with checkup.step(f"{variant.precision} {variant.storage}") as check:
            outputs = OutputCheck.of(reference, variant)
            try_plan(session, make_plan(model, variant), inputs, outputs.see, RUNS)
            row = outputs.columns()
            check.detail = f"error {row['max_rel_error']:.1e}"
            if row["status"] == "wrong":
                check.status, check.detail = "wrong", row["reason"]


def _write_small_model(path: Path) -> Path:
    """One layer of each kind that the mobile classifiers have."""
    net = Network(path.stem, 32)
    x = net.max_pool("pool", net.conv("stem", net.input, 16, 3, 2, activation="Relu"))
    y = net.conv("depthwise", x, 16, 3, depthwise=True, activation="HardSwish")
    x = net.add("residual", x, net.conv("pointwise", y, 16))
    x = net.flatten("average", net.average("average", x))
    path.write_bytes(net.finish(net.linear("classifier", x, 10)).SerializeToString())
    return path
