"""Every option of run, diagnose, tune and build. Add a field here, and users have it."""

import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from backend.errors import InputError
from backend.recipe import PRECISIONS, STORAGES, TILINGS
from harness.measuring.budget import Budget
from harness.request import values
from harness.request.dataset import Dataset
from harness.request.schema import Option, ValueType, declared_in, option
from harness.request.values import FLAG, PATH, POSITIVE, Shapes

DEFAULT_RESULTS = Path("bench-results")
DEFAULT_TUNINGS = Path("bench-tunings")
DEFAULT_SHADER_FOLDER = Path("bench-shaders")
MOST_VARIANTS = 1000
EVERY = "run diagnose tune build"
BY_PROFILE = "Default: the profile's."


def _axis(type: ValueType, help: str, commands: str = EVERY, **more: Any) -> Any:
    more = {"metavar": "LIST", "default": (), "suite": "variants"} | more
    return option(type, help=help, commands=commands, **more)


@dataclass(frozen=True, kw_only=True)
class Axes:
    """The values asked for on each axis. An empty one is left to the profile.

    The order of these fields is part of the digest that names a suite's series: add at the end.
    """

    precision: tuple[str, ...] = _axis(
        values.list_of(PRECISIONS),
        "fp32, highp, mediump, lowp, f16, int8. Default: fp32,highp,mediump, and int8 for a model "
        "with integer layers.",
    )
    storage: tuple[str, ...] = _axis(
        values.list_of(STORAGES),
        f"buffer, texture. {BY_PROFILE}",
        tune="buffer, texture. Default: both.",
    )
    workgroup: tuple[int, ...] = _axis(
        values.WORKGROUPS,
        f"Invocations in a convolution's group. {BY_PROFILE}",
        tune="Hold every layer to this size. Default: search them.",
    )
    tiling: tuple[str, ...] = _axis(
        values.list_of(TILINGS),
        f"optimal, linear; for textures only. {BY_PROFILE}",
        tune=f"One of optimal and linear. {BY_PROFILE}",
    )
    robust: tuple[str, ...] = _axis(
        values.list_of(("on", "off")), f"on, off: robustBufferAccess. {BY_PROFILE}"
    )
    # In these two, None stands for builtin.
    shaders: tuple[Path | None, ...] = _axis(
        values.PATHS, "builtin, or a folder whose files replace built-in kernels.", default=(None,)
    )
    runtime: tuple[Path | None, ...] = _axis(
        values.PATHS,
        "builtin, or a TOML file that describes an outside program.",
        "run",
        default=(None,),
    )
    precise: tuple[str, ...] = _axis(
        values.NAMES,
        f"Keep this node in fp32 inside half variants. Repeat it for more. {BY_PROFILE}",
        metavar="NODE",
    )
    emulate_mediump: bool = _axis(
        FLAG,
        "Lower mediump to real half arithmetic, to see its accuracy on any GPU with fp16.",
        "run diagnose build",
        metavar=None,
        default=False,
    )

    def __post_init__(self) -> None:
        lists = self.precision, self.storage, self.workgroup, self.tiling, self.robust, self.shaders
        if (count := math.prod(len(one) or 1 for one in lists)) > MOST_VARIANTS:
            raise InputError(
                f"These lists multiply to {count} variants. The most is {MOST_VARIANTS}."
            )
        if any(self.shaders) and None not in self.runtime:
            raise InputError("--shaders is for our own backend, so add builtin to --runtime.")
        if self.emulate_mediump and not {"mediump", "lowp"} & {*(self.precision or ["mediump"])}:
            raise InputError(
                "--emulate-mediump needs mediump or lowp among the --precision values."
            )


@dataclass(frozen=True, kw_only=True)
class Options:
    """What one command was asked for. `make_options` checks the values and makes it."""

    command: str = "run"
    models: tuple[str, ...] = ()  # empty for all the built-in ones
    budget: Budget = field(default_factory=Budget)  # from quick, seconds and processes

    device: str | None = option(
        values.DEVICE,
        "NAME",
        "A profile name, a serial, host or all. Default: the one attached phone, "
        "or the host if there is none.",
        diagnose="A profile name, a serial or host, as for bench run.",
        tune="As for bench run, but only one device.",
    )
    profile: str | None = option(
        values.PROFILE,
        "NAME",
        "A profile or TOML file to use in place of the matched one. On the host, "
        "this rehearses its settings and limits.",
        "run diagnose tune",
        suite="top",
        build="A profile or TOML file to build for. Default: generic.",
    )
    axes: Axes = field(default_factory=Axes, metadata={"group": Axes})
    input: Path | None = option(
        values.STORED_PATH,
        "FILE.npz",
        "Arrays by input name. Default: seeded noise.",
        suite="model",
        diagnose="The input that gives the wrong result.",
        tune="What candidates are checked on.",
    )
    shapes: tuple[Shapes, ...] = option(
        values.SHAPES,
        "NAME=1x128",
        "The shape of an input. Repeat it for a sweep.",
        EVERY,
        default=({},),
        name="shape",
        suite="model",
    )
    outputs: tuple[str, ...] = option(
        values.NAMES,
        "NAME",
        "End the model at this tensor. Repeat it for more. Default: its own outputs.",
        EVERY,
        default=(),
        suite="model",
    )
    max_error: float | None = option(
        POSITIVE,
        "ERROR",
        "Exit 1 if max_rel_error is above this. Left out, above 0.05 is only marked.",
        suite="thresholds",
        diagnose="Find the layers to keep in fp32 so that mediump, or --precision, meets this.",
    )

    quick: bool = option(
        FLAG, None, "Few samples: the full check, but rough times.", default=False, suite="budget"
    )
    seconds: float | None = option(
        POSITIVE, "S", "The most timed work for each variant. Default: 4.5.", suite="budget"
    )
    search_s: float = option(
        values.from_zero(),
        "S",
        "For each model. Confirming is never cut short.",
        "tune",
        default=150,
        name="seconds",
    )
    processes: int | None = option(
        values.POSITIVE_INT,
        "N",
        "The most runner processes; each loads every variant. Default: 4; 1 on PowerVR.",
        suite="budget",
        tune="Runner processes that confirm; each loads every plan. Default: 3; 1 on PowerVR.",
    )
    sustained_minutes: float | None = option(
        POSITIVE,
        "MINUTES",
        "Run each variant alone for this long, to see it throttle.",
        name="sustained",
    )
    max_wait_s: float = option(
        values.from_zero("seconds"),
        "S",
        "The most waiting, for each model, for a phone to cool or charge.",
        default=300.0,
        name="max_wait",
        suite="budget",
        tune="For a phone to cool, before each confirmation.",
    )

    tunings: Path | None = option(  # None for an untuned run
        PATH,
        "DIR",
        f"What bench tune found. Default: {DEFAULT_TUNINGS}.",
        suite="top",
        tune=f"The folder of tunings, which can be committed. Default: {DEFAULT_TUNINGS}.",
    )
    untuned: bool = option(FLAG, None, "Use no tuning.", default=False, suite="top")
    fresh: bool = option(FLAG, None, "Forget earlier searches.", "tune", default=False)

    tuning: Path | None = option(PATH, "FILE", "The tuning that a wrong run used.", "diagnose")
    repeats: int | None = option(
        values.repetitions(10_000),
        "N",
        "Runs of each load. Default: 32, fewer if slow.",
        "diagnose",
    )
    loads: int = option(
        values.repetitions(),
        "N",
        "Loads of each plan, for faults of only some loads.",
        "diagnose",
        default=1,
    )
    workaround: bool = option(FLAG, None, "Search for a workaround.", "diagnose", default=True)
    reproducer: bool = option(
        FLAG, None, "Write a reproducer of a fault.", "diagnose", default=True
    )

    out: Path | None = option(
        PATH,
        "DIR",
        "A new folder for the files. Default: under --results.",
        "diagnose",
        build=f"Files go to DIR/MODEL/VARIANT/. Default: {DEFAULT_SHADER_FOLDER}.",
    )
    sources: Path | None = option(
        PATH,
        "DIR",
        "Write the built-in GLSL here, to edit for --shaders. With no MODEL and no "
        "--out, nothing is compiled.",
        "build",
    )
    results: Path = option(
        PATH, "DIR", "The folder of stored runs.", "run diagnose", default=DEFAULT_RESULTS
    )
    save_outputs: Path | None = option(
        values.STORED_PATH, "DIR", "Save each variant's outputs as an .npz."
    )
    dataset: Dataset | None = field(default=None, metadata={"group": Dataset})


def options_of(command: str) -> dict[str, Option]:
    return {one.name: one for one in declared_in(Options) if command in one.help}
