"""From the values that a user gave to checked Options. No file is read yet."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import fields, replace
from typing import Any

from backend.errors import InputError
from harness.measuring.budget import CONFIRMATION, QUICK, Budget
from harness.request.dataset import Dataset, parse_dataset
from harness.request.options import DEFAULT_TUNINGS, Axes, Options, options_of
from harness.request.values import PathLike, as_text

# Wraps the check of the named option, so that a suite can say which of its keys is wrong.
Blame = Callable[[str], AbstractContextManager[object]]


def make_options(
    command: str,
    models: Iterable[PathLike] | None,
    given: Mapping[str, Any],
    blame: Blame = nullcontext,
) -> Options:
    """`given` is by each option's name. One that is missing or None takes its default."""
    taken, parsed = options_of(command), {}
    for name, value in given.items():
        if value is not None:
            with blame(name):
                parsed[taken[name].attribute] = taken[name].type.parse(taken[name].flag, value)

    def members(group: Any) -> dict[str, Any]:
        return {one.name: parsed.pop(one.name) for one in fields(group) if one.name in parsed}

    with blame("variants"):
        axes = Axes(**members(Axes))
    with blame("dataset"):
        dataset = parse_dataset(parsed.pop("path", None), **members(Dataset))
    names = tuple(map(as_text, models or ()))
    options = Options(command=command, models=names, axes=axes, dataset=dataset, **parsed)
    with blame("tunings"):
        _check_together(options)
    tuned = "tunings" in taken and not options.untuned
    tunings = (options.tunings or DEFAULT_TUNINGS) if tuned else None
    return replace(options, budget=_budget(options), tunings=tunings)


def _budget(options: Options) -> Budget:
    usual = {"diagnose": QUICK, "tune": CONFIRMATION}.get(options.command, Budget())
    budget = QUICK if options.quick else usual
    if options.seconds is not None:
        budget = replace(budget, seconds=options.seconds)
    if options.processes is not None:
        budget = replace(budget, processes=options.processes, processes_asked=True)
    return budget


def _check_together(options: Options) -> None:
    """The rules that involve several options, or that only one command has."""
    if options.tunings and options.untuned:
        raise InputError("Give --tunings or --untuned, not both.")
    if options.command == "run" and options.tunings and not options.tunings.is_dir():
        raise InputError(f"--tunings takes a folder, and {options.tunings} is not one.")
    if options.command == "tune" and len(options.axes.tiling) > 1:
        raise InputError("bench tune takes one --tiling at a time.")
    if options.command == "diagnose" and not options.models:
        for_models = {
            "input": options.input,
            "shape": any(options.shapes),
            "outputs": options.outputs,
            "max-error": options.max_error,
            "precise": options.axes.precise,
            "out": options.out,
            "tuning": options.tuning,
        }
        for name, value in for_models.items():
            if value:
                raise InputError(f"--{name} needs a model: bench diagnose MODEL --{name} ...")
    if options.command == "diagnose" and len(options.shapes) > 1:
        raise InputError("bench diagnose takes one --shape for each input.")
