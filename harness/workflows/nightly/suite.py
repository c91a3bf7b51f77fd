"""From a suite file to the checked options of a run for each model. No device is touched."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from backend.errors import InputError
from backend.suggestions import nearest
from device_profiles import ProfileError, load_profile, nearest_names
from device_profiles.toml_file import named_path
from harness.models import each_model, is_builtin, resolve_model
from harness.models.litert_files import split_part
from harness.preflight import bring_own_models, preflight
from harness.request.dataset import Dataset
from harness.request.options import Options, options_of
from harness.request.parsing import make_options
from harness.request.schema import Option, declared_in
from harness.request.values import PROFILE
from harness.runtimes.runtime import load_runtimes
from harness.workflows.nightly.revision import location
from harness.workflows.nightly.suite_file import ModelKeys, SuiteFile, read_suite_file
from reports.history.thresholds import Thresholds

EVERY_PHONE = "all"
KEYWORDS = ("host", EVERY_PHONE)


@dataclass(frozen=True)
class SuiteEntry:
    """One model of a suite."""

    name: str
    options: Options
    devices: tuple[str, ...]
    thresholds: Thresholds
    control: bool
    remeasure: int
    asked: str  # a digest of the settings that decide its series. Stored, so it must not change

    @property
    def serials(self) -> list[str]:
        """The devices that are neither a keyword nor a profile."""
        return [one for one in self.devices if one not in KEYWORDS and not _is_profile(one)]


@dataclass(frozen=True)
class Suite:
    name: str
    id: str  # from its name, or else its place, since many files are called suite.toml
    path: Path
    tags: list[str]
    entries: list[SuiteEntry]


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:12]


def _is_profile(device: str) -> bool:
    return bool(nearest_names(device)) or PROFILE.is_path(device)


def load_suite(path: Path) -> Suite:
    """Reads every model too. Paths are relative to the suite's folder."""
    given = read_suite_file(path)
    entries: dict[str, SuiteEntry] = {}
    for number, model in enumerate(given.models, 1):
        for entry in _EntryReader(path, given, model, f"models[{number}]").entries():
            if entries.setdefault(entry.name, entry) is not entry:
                raise InputError(
                    f"{path}: models[{number}].name: another model is called '{entry.name}' too. "
                    "Names key the series, so give each its own."
                )
    own_id = digest(given.name or location(path))
    return Suite(given.name or path.stem, own_id, path, given.tags, list(entries.values()))


class _EntryReader:
    def __init__(self, path: Path, suite: SuiteFile, model: ModelKeys, key: str) -> None:
        self._path, self._key = path, key
        self._own = own = model.model_dump(exclude_unset=True)
        shared = suite.model_dump(exclude_unset=True, exclude={"name", "tags", "models"})
        tables = {k: v | own.get(k, {}) for k, v in shared.items() if isinstance(v, dict)}
        self._model = ModelKeys.model_validate(shared | own | tables)

    def entries(self) -> list[SuiteEntry]:
        """One, or one for each model of a file that holds several."""
        path, name = self._model.path, self._model.name
        with self._checking("path"):
            models = [self._source(path)] if path else []
            parts = [part for model in models for part in each_model(model)]
        if len(parts) < 2:
            return [self._entry(models, name)]
        return [
            self._entry([part], name and ".".join([name, *split_part(part)[1].split(":")]))
            for part in parts
        ]

    def _entry(self, models: list[str], name: str | None) -> SuiteEntry:
        model, budget = self._model, self._model.budget
        with self._checking("devices"):
            devices = tuple(map(self._device, model.devices or [EVERY_PHONE]))
        given = {name: self._value(one) for name, one in options_of("run").items() if one.suite}
        if model.untuned:  # a model may opt out of the suite's tunings
            del given["tunings"]
        options = make_options("run", models, given, self._checking)
        if options.tunings:  # the default folder too
            options = replace(options, tunings=Path(self._file(str(options.tunings))))
        with self._checking("runtime"):
            runtimes = load_runtimes(options.axes.runtime)
        with self._checking("path"):
            if not (models or bring_own_models(runtimes)):
                raise InputError(
                    "It is missing. Only runtimes that name their own model need none."
                )
        files = preflight(options, self._checking)
        own_names = [workload.name for workload in files.workloads]
        own_names += [program.model.stem for program in files.programs[0] if program]
        name = name or own_names[0]
        asked = digest(
            name,
            budget.quick,
            model.model_dump(
                include={"variants", "shape", "outputs", "profile"}, exclude_defaults=True
            ),
        )
        return SuiteEntry(
            name, options, devices, model.thresholds, budget.control, budget.remeasure, asked
        )

    def _value(self, option: Option) -> Any:
        """As the command line would give it, with paths made absolute."""

        def located(item: Any) -> Any:
            return self._file(item) if isinstance(item, str) and option.type.is_path(item) else item

        with self._checking(option.name):
            value = getattr(getattr(self._model, str(option.suite), self._model), option.name)
            if isinstance(value, list):
                return [located(item) for item in value]
            return None if value == "" and option.type.typed is Path else located(value)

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
        found = self._file(text) if PROFILE.is_path(text) else text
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
    def _checking(self, name: str) -> Iterator[None]:
        """Names the file, and the key where the user wrote it: in the model or above."""
        try:
            yield
        except (InputError, ProfileError) as error:
            if name in {one.name for one in declared_in(Dataset)}:
                name = "dataset"
            part = ""
            if (option := options_of("run").get(name)) and option.suite not in ("top", "model"):
                name, part = str(option.suite), name
            own = name in ("path", "dataset") or (
                name in self._own and (not part or part in self._own[name])
            )
            key = ".".join(filter(None, (self._key if own else "", name, part)))
            said = str(error).replace(f"--{part or name} ", "it ", 1)
            raise InputError(f"{self._path}: {key}: {said}") from error
