"""From a suite file to the options of a run for each model. No device is touched."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from backend.compiling.shader_sources import read_sources
from backend.errors import InputError
from backend.suggestions import nearest
from device_profiles import ProfileError, load_profile, nearest_names
from device_profiles.toml_file import named_path
from harness.datasets import parse_dataset
from harness.models import is_builtin, npz_shapes, resolve_model
from harness.request.options import (
    BUILTIN,
    Options,
    parse_axes,
    parse_budget,
    parse_shapes,
    parse_tunings,
)
from harness.runtimes import load_runtimes
from harness.tunings.files import read_tunings
from harness.workflows.nightly.revision import location
from harness.workflows.nightly.suite_file import DatasetKeys, Model, SuiteFile, read_suite_file
from harness.workflows.run.jobs import load_jobs
from reports.history.thresholds import Thresholds

EVERY_PHONE = "all"
KEYWORDS = ("host", EVERY_PHONE)


@dataclass(frozen=True)
class Entry:
    """One model of a suite."""

    name: str
    options: Options
    devices: tuple[str, ...]
    thresholds: Thresholds
    control: bool
    remeasure: int
    asked: str  # the settings that decide which series it makes

    @property
    def serials(self) -> list[str]:
        """The devices that are neither a keyword nor a profile."""
        return [one for one in self.devices if one not in KEYWORDS and not _is_profile(one)]


@dataclass(frozen=True)
class Suite:
    name: str
    id: str  # a name that was given is enough, but many files are called suite.toml
    path: Path
    tags: list[str]
    entries: list[Entry]


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:12]


def _is_profile(device: str) -> bool:
    return bool(nearest_names(device)) or device.lower().endswith(".toml")


def load_suite(path: Path) -> Suite:
    """Reads every model too. Paths are relative to the suite's folder."""
    given = read_suite_file(path)
    entries: dict[str, Entry] = {}
    for number, model in enumerate(given.models, 1):
        entry = _EntryReader(path, given, model, f"models[{number}]").entry()
        if entries.setdefault(entry.name, entry) is not entry:
            raise InputError(
                f"{path}: models[{number}].name: another model is called '{entry.name}' too. "
                "Names key the series, so give each its own."
            )
    own_id = digest(given.name or location(path))
    return Suite(given.name or path.stem, own_id, path, given.tags, list(entries.values()))


class _EntryReader:
    def __init__(self, path: Path, suite: SuiteFile, model: Model, key: str) -> None:
        self._path, self._key = path, key
        self._own = own = model.model_dump(exclude_unset=True)
        shared = suite.model_dump(exclude_unset=True, exclude={"name", "tags", "models"})
        tables = {k: v | own.get(k, {}) for k, v in shared.items() if isinstance(v, dict)}
        self._model = Model.model_validate(shared | own | tables)

    def entry(self) -> Entry:
        model, budget = self._model, self._model.budget
        with self._checking("devices"):
            devices = tuple(map(self._device, model.devices or [EVERY_PHONE]))
        with self._checking("profile"):
            profile = model.profile and self._profile(model.profile)
        variants = model.variants.model_dump()
        for name, values in variants.items():
            with self._checking("variants", name):
                if name in ("shaders", "runtime"):
                    values = variants[name] = [v if v == BUILTIN else self._file(v) for v in values]
                axes = parse_axes(**{name: values})
                load_runtimes(axes.runtime)
                for folder in axes.shaders:
                    read_sources(folder)
        with self._checking("variants"):
            axes = parse_axes(**variants)
        with self._checking("tunings"):
            given = model.tunings if not model.untuned else None
            tunings = parse_tunings(given and self._file(given), model.untuned)
            tunings = tunings and Path(self._file(str(tunings)))
            read_tunings(tunings)
        with self._checking("shape"):
            shapes = parse_shapes(model.shape)
        with self._checking("input"):
            if arrays := model.input and Path(self._file(model.input)):
                npz_shapes(arrays)
        with self._checking("dataset"):
            keys = model.model_dump(include=set(DatasetKeys.model_fields))
            keys |= {k: self._file(keys[k]) for k in ("dataset", "labels", "classes") if keys[k]}
            dataset = parse_dataset(**keys)
            if dataset and not Path(dataset.path).exists():
                raise InputError(f"There is no dataset at '{dataset.path}'.")
        with self._checking("path"):
            if not (
                model.path or all(one and one.own_model for one in load_runtimes(axes.runtime))
            ):
                raise InputError(
                    "It is missing. Only runtimes that name their own model need none."
                )
            options = Options(
                models=(self._source(model.path),) if model.path else (),
                axes=axes,
                budget=parse_budget(budget.quick, budget.seconds, budget.processes),
                profile=profile,
                input=arrays or None,
                shapes=shapes,
                quick=budget.quick,
                max_error=model.thresholds.max_error,
                max_wait_s=budget.max_wait,
                tunings=tunings,
                dataset=dataset,
            )
            own_name = load_jobs(options)[0].columns["model"]
        name = model.name or own_name
        asked = digest(
            name,
            budget.quick,
            model.model_dump(include={"variants", "shape", "profile"}, exclude_defaults=True),
        )
        return Entry(
            name, options, devices, model.thresholds, budget.control, budget.remeasure, asked
        )

    def _file(self, text: str) -> str:
        return str(named_path(self._path.absolute().parent, text))

    def _source(self, text: str) -> str:
        if is_builtin(text) or text.startswith("timm:"):
            return text
        if Path(text).suffix or Path(self._file(text)).exists():
            return self._file(text)
        resolve_model(text)  # a misspelt built-in name is refused with the nearest
        return self._file(text)

    def _profile(self, text: str) -> str:
        found = self._file(text) if text.lower().endswith(".toml") else text
        load_profile(found)
        return found

    def _device(self, text: str) -> str:
        """Anything that is not near a profile's name or a keyword is taken for a serial."""
        if text.casefold() in KEYWORDS:
            return text.casefold()
        if near := nearest(text.casefold(), KEYWORDS, likeness=0.7):
            raise InputError(f"There is no device '{text}'. Did you mean {near[0]}?")
        return self._profile(text) if _is_profile(text) else text

    @contextmanager
    def _checking(self, name: str, part: str = "") -> Iterator[None]:
        """Names the file, and the key where the user wrote it: in the model or above."""
        try:
            yield
        except (InputError, ProfileError) as error:
            own = name in ("path", "dataset") or (
                name in self._own and (not part or part in self._own[name])
            )
            key = ".".join(filter(None, (self._key if own else "", name, part)))
            said = str(error).replace(f"--{part or name} ", "it ", 1)
            raise InputError(f"{self._path}: {key}: {said}") from error
