"""Each step of a run, one at a time, on a device that nobody has tried yet."""

import tempfile
from contextlib import ExitStack, suppress
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np

from backend.errors import ToolError
from backend.gpu import Gpu
from backend.onnx_import import load_model
from backend.plan import Plan
from backend.planning.planner import make_plan
from backend.probes import precision as precision_probe
from backend.runner.build import runner_binary
from device_profiles import Profile
from harness.accuracy import Reference
from harness.devices.adb import Server
from harness.devices.device import Device
from harness.devices.matching import choose_profile
from harness.devices.phone import Phone
from harness.devices.selection import attached_phones, select_one
from harness.measuring.conditions import read_conditions
from harness.models import model_inputs
from harness.models.network import Network
from harness.request.options import Axes
from harness.request.variants import expand
from harness.session.shared_runner import SharedRunner
from harness.workflows.doctor.checkup import Check, Checkup

# Only these are quoted: other properties hold serial numbers and the owner's settings.
PROPERTIES = (
    "ro.product.model",
    "ro.product.device",
    "ro.soc.model",
    "ro.product.cpu.abi",
    "ro.build.version.sdk",
    "ro.build.fingerprint",
)
SAMPLES = 3
Arrays = dict[str, np.ndarray]


def check_device(checkup: Checkup, choice: str) -> None:
    with ExitStack() as held:
        with checkup.step("find") as check:
            _hide_serials(checkup, choice)
            device = select_one(choice)
            facts = [f"{name}: {device.properties.get(name, '')}" for name in PROPERTIES]
            check.detail = device.os_build if device.is_host else "\n".join(facts)
        if check.status != "ok":
            return
        if isinstance(device, Phone) and not _prepare(checkup, device, held):
            return
        runner = SharedRunner(device)
        held.callback(runner.close)
        with checkup.step("GPU") as check:
            gpu = runner.get().probe()
            check.detail = _describe(gpu)
        if check.status != "ok":
            return
        with checkup.step("profile") as check:
            profile = _match(check, device, gpu)
        _compute(checkup, runner, profile, gpu)


def _hide_serials(checkup: Checkup, choice: str) -> None:
    """Messages may name any attached phone, or repeat a mistyped serial."""
    if choice == "host":
        return
    checkup.hide(f"'{choice}'", "<device>")
    checkup.hide(Server().host, "<server>")
    with suppress(ToolError):
        for phone in attached_phones():
            checkup.keep_private(phone)


def _prepare(checkup: Checkup, phone: Phone, held: ExitStack) -> bool:
    with checkup.step("lock") as check:
        held.enter_context(phone)
        check.detail = "no other run is using the phone"
    if check.status != "ok":
        return False
    with checkup.step("conditions") as check:
        known = asdict(read_conditions(phone.shell))
        check.detail = "\n".join(f"{k}: {'unknown' if v is None else v}" for k, v in known.items())
    with checkup.step("push") as check:
        target = phone.runner_target()
        phone.files.place(runner_binary(target))
        check.detail = f"the {target} runner is on the phone, with the right checksum"
    return check.status == "ok"


def _describe(gpu: Gpu) -> str:
    facts = asdict(gpu)
    name, limits = facts.pop("name"), facts.pop("limits")
    facts |= {key: f"0x{facts[key]:X}" for key in ("vendor_id", "device_id")}
    facts["memory_types"] = " ".join(f"0x{flags:X}" for flags in gpu.memory_types)
    return "\n".join([name, *(f"{key}: {value}" for key, value in (facts | limits).items())])


def _match(check: Check, device: Device, gpu: Gpu) -> Profile:
    profile = choose_profile(device, gpu, None)
    check.detail = profile.name
    if not profile.matches_gpu(gpu.vendor_id, gpu.name):
        check.status = "note"
        check.detail += f", but {gpu.name} is not that profile's GPU. Results will say so."
    elif not (device.is_host or profile.names_a_phone):
        check.status = "note"
        check.detail += ", as this phone has none of its own. `bench profiles --write` makes one."
    return profile


def _compute(checkup: Checkup, runner: SharedRunner, profile: Profile, gpu: Gpu) -> None:
    """Six loads at most, as some PowerVR drivers are reported to stall after about eight."""
    in_half = {}
    for precision in ("mediump", "highp"):
        with checkup.step(f"{precision} probe") as check:
            plan = precision_probe.probe_plan(precision, gpu)
            outputs = _run(runner, plan, precision_probe.PROBE_INPUTS)[0]
            in_half[precision] = precision_probe.computed_in_half(outputs)
            check.detail = f"computed in {'half' if in_half[precision] else 'full'} precision"
            if in_half[precision] is None:
                check.status, check.detail = "wrong", "its sum is that of neither precision"

    with tempfile.TemporaryDirectory() as folder:
        model = load_model(_write_small_model(Path(folder) / "doctor.onnx"))
    inputs = model_inputs(model, None)
    reference = Reference(model, inputs)
    variants = expand(Axes(), profile, gpu)
    plainest = replace(variants[0], storage="buffer", tiling="n/a")
    for variant in dict.fromkeys([plainest, *variants[:3]]):
        with checkup.step(f"{variant.precision} {variant.storage}") as check:
            seen = _run(runner, make_plan(model, variant), inputs)
            judged_as = "mediump" if in_half.get(variant.precision) else variant.precision
            verdicts = [reference.judge(outputs, judged_as) for outputs in seen]
            check.detail = f"error {max(verdict.max_rel_error for verdict in verdicts):.1e}"
            if wrong := [verdict for verdict in verdicts if verdict.status == "wrong"]:
                check.status, check.detail = "wrong", wrong[0].reason


def _run(runner: SharedRunner, plan: Plan, inputs: Arrays) -> list[Arrays]:
    loaded = runner.get().load(plan, inputs)
    try:
        return loaded.run(SAMPLES).outputs
    finally:
        loaded.unload()


def _write_small_model(path: Path) -> Path:
    """One layer of each kind that the mobile classifiers have."""
    net = Network(path.stem, 32)
    x = net.max_pool("pool", net.conv("stem", net.input, 16, 3, 2, activation="Relu"))
    y = net.conv("depthwise", x, 16, 3, depthwise=True, activation="HardSwish")
    x = net.add("residual", x, net.conv("pointwise", y, 16))
    x = net.flatten("average", net.average("average", x))
    path.write_bytes(net.finish(net.linear("classifier", x, 10)).SerializeToString())
    return path
