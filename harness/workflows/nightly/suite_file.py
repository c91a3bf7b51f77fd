"""The keys of a suite file, and a message for each way of getting one wrong."""

from pathlib import Path
from typing import Annotated, Any, get_args, get_origin

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, create_model

from backend.errors import InputError
from backend.suggestions import nearest
from device_profiles.toml_file import read_toml
from harness.request.options import options_of
from harness.request.schema import Option, SuitePlace
from reports.history.thresholds import METRICS, Thresholds


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _tables(value: Any) -> list[Any]:
    return [{"path": item} if isinstance(item, str) else item for item in _listed(value)]


Texts = Annotated[list[str], BeforeValidator(_listed)]


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)


def _key(option: Option) -> tuple[Any, Any]:
    """The type and default of an option's key."""
    kind = option.type.toml or option.type.typed
    if get_origin(kind) is list:
        return Annotated[kind, BeforeValidator(_listed)], []
    if kind is Any:
        kind = Annotated[str, BeforeValidator(lambda given: ",".join(map(str, _listed(given))))]
    limits: dict[str, Any] = dict(option.type.limits)
    default = option.shown_default
    return kind | None if default is None else kind, Field(default, **limits)


def _keys_at(place: SuitePlace) -> Any:
    """A table with a key for each option that is declared to be there."""
    taken = options_of("run")
    keys: dict[str, Any] = {name: _key(one) for name, one in taken.items() if one.suite == place}
    return create_model(place, __base__=_Table, **keys)


VariantKeys: Any = _keys_at("variants")
_BudgetOptions: Any = _keys_at("budget")
_SharedOptions: Any = _keys_at("top")
_ModelOptions: Any = _keys_at("model")


class BudgetKeys(_BudgetOptions):
    remeasure: int = Field(default=2, ge=1, le=10)  # times, for a suspect result
    control: bool = True


class SharedKeys(_SharedOptions):
    """What the suite sets for all its models, and a model may set for itself."""

    devices: Texts = Field(default=[])
    variants: VariantKeys = VariantKeys()
    budget: BudgetKeys = BudgetKeys()
    thresholds: Thresholds = Thresholds()


class ModelKeys(_ModelOptions, SharedKeys):
    path: str = ""
    name: str | None = Field(default=None, min_length=1)


class SuiteFile(SharedKeys):
    name: str | None = Field(default=None, min_length=1)
    tags: Texts = Field(default=[])
    models: Annotated[list[ModelKeys], BeforeValidator(_tables), Field(min_length=1)]


def read_suite_file(path: Path) -> SuiteFile:
    try:
        return SuiteFile.model_validate(read_toml(path, "suite", InputError))
    except ValidationError as error:
        # A misspelt key also leaves the right one missing, and says more.
        mistake = min(error.errors(), key=lambda found: found["type"] != "extra_forbidden")
        raise InputError(f"{path}: {_explain(mistake)}") from error


def _explain(mistake: Any) -> str:
    place = mistake["loc"]
    key = "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in place)[1:]
    if mistake["type"] == "missing":
        return f"{key} is missing."
    if mistake["type"] == "model_type":
        return f"{key} should be a table, such as [{key}], not {mistake['input']!r}."
    if mistake["type"] != "extra_forbidden":
        wanted = mistake["msg"].removeprefix("Input ").removeprefix("List ")
        is_share = place[-1] in {metric.name for metric in METRICS}
        share = " It is a share: 0.05 is 5%." if is_share else ""
        return f"{key} {wanted}, not {mistake['input']!r}.{share}"
    table: Any = SuiteFile
    for part in place[:-1]:
        table = get_args(table)[0] if isinstance(part, int) else table.model_fields[part].annotation
    homes = {
        **{name: f"{name} under [[models]]" for name in ModelKeys.model_fields},
        **{name: f"{name} above the first table" for name in SuiteFile.model_fields},
        **{
            name: f"{name} under [{home}]"
            for home in ("variants", "budget", "thresholds")
            for name in type(getattr(SharedKeys(), home)).model_fields
        },
        **{name: name for name in table.model_fields},
    }
    if (table, place[-1]) == (ModelKeys, "model"):
        return f"{key} is not a key. Did you mean path?"
    if near := nearest(place[-1].lower(), homes):
        return f"{key} is not a key. Did you mean {homes[near[0]]}?"
    return f"{key} is not a key. The keys there are {', '.join(table.model_fields)}."
