"""The keys of a suite file, and a message for each way of getting one wrong."""

from pathlib import Path
from typing import Annotated, Any, get_args

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from backend.errors import InputError
from backend.suggestions import nearest
from device_profiles.toml_file import read_toml
from harness.request.options import DEFAULT_MAX_WAIT_S
from reports.history.thresholds import METRICS, Thresholds


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _tables(value: Any) -> list[Any]:
    return [{"path": item} if isinstance(item, str) else item for item in _listed(value)]


Texts = Annotated[list[str], BeforeValidator(_listed)]
Numbers = Annotated[str, BeforeValidator(lambda given: ",".join(map(str, _listed(given))))]
Values = Annotated[list[Any], BeforeValidator(_listed)]  # checked as the options of a run are


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)


class Variants(_Table):
    precision: Values = []
    storage: Values = []
    workgroup: Values = []
    tiling: Values = []
    robust: Values = []
    shaders: Texts = []
    runtime: Texts = []
    precise: Texts = []
    emulate_mediump: bool = False


class Budget(_Table):
    seconds: float | None = Field(default=None, gt=0)
    processes: int | None = Field(default=None, gt=0)
    max_wait: float = Field(default=DEFAULT_MAX_WAIT_S, ge=0)
    quick: bool = False
    remeasure: int = Field(default=2, ge=1, le=10)  # times, for a suspect result
    control: bool = True


class Settings(_Table):
    """What the suite sets for all its models, and a model may set for itself."""

    devices: Texts = []
    profile: str | None = None
    tunings: str | None = None
    untuned: bool = False
    variants: Variants = Variants()
    budget: Budget = Budget()
    thresholds: Thresholds = Thresholds()


class DatasetKeys(_Table):
    """As the options of a run, which check them."""

    dataset: str | None = None
    labels: str | None = None
    classes: str | None = None
    limit: int | None = None
    preprocess: str | None = None
    mean: Numbers | None = None
    std: Numbers | None = None
    resize: Annotated[str, BeforeValidator(str)] | None = None
    interpolation: str | None = None
    bgr: bool = False


class Model(Settings, DatasetKeys):
    path: str = ""
    name: str | None = Field(default=None, min_length=1)
    input: str | None = None
    shape: Texts = []


class SuiteFile(Settings):
    name: str | None = Field(default=None, min_length=1)
    tags: Texts = []
    models: Annotated[list[Model], BeforeValidator(_tables), Field(min_length=1)]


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
        **{name: f"{name} under [[models]]" for name in Model.model_fields},
        **{name: f"{name} above the first table" for name in SuiteFile.model_fields},
        **{
            name: f"{name} under [{home}]"
            for home in ("variants", "budget", "thresholds")
            for name in type(getattr(Settings(), home)).model_fields
        },
        **{name: name for name in table.model_fields},
    }
    if (table, place[-1]) == (Model, "model"):
        return f"{key} is not a key. Did you mean path?"
    if near := nearest(place[-1].lower(), homes):
        return f"{key} is not a key. Did you mean {homes[near[0]]}?"
    return f"{key} is not a key. The keys there are {', '.join(table.model_fields)}."
