"""The TOML file that describes an outside program."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError

from backend.errors import InputError
from backend.suggestions import did_you_mean
from backend.user_files import check_file
from device_profiles.toml_file import named_path, read_toml
from harness.request.values import BUILTIN
from harness.support.files import name_part
from harness.workloads import Workload

PRESETS = Path(__file__).with_name("presets")
MODEL_NAME = "{name}"  # in `model`, for a run of several models


def _compiles(pattern: str) -> str:
    try:
        re.compile(pattern)
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"it is not a regular expression ({error})") from None
    return pattern


def _has_one_group(pattern: str) -> str:
    if re.compile(pattern).groups != 1:
        raise ValueError(r"it needs exactly one group around the number, as in 'avg = ([\d.]+)'")
    return pattern


Pattern = Annotated[str, AfterValidator(_compiles)]


class Sign(BaseModel):
    """A pattern whose presence, or absence, in the log or the model file means something."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    pattern: Pattern
    when: Literal["found", "missing"] = "found"
    where: Literal["log", "model"] = "log"
    means: str


class Runtime(BaseModel):
    """docs/own-code.md explains each key."""

    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)

    path: Path  # of the TOML file itself
    name: str = Field(min_length=1)
    binary: str
    model: str = ""
    model_suffix: str = ""
    files: list[str] = []
    arguments: list[str]
    more_arguments: list[str] = []
    values: dict[str, str] = {}
    env: dict[Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")], str] = {}
    timeout_s: float = Field(default=120, gt=0, le=86400)

    time_pattern: Annotated[Pattern, AfterValidator(_has_one_group)]
    time_unit: Literal["s", "ms", "us", "ns"] = "ms"
    time_is_total: bool = False
    time_covers: str = "whatever the program times, which its file does not say"
    time_hint: str = ""

    check_arguments: list[str] = []
    outputs: str = ""
    precision: Literal["fp32", "f16", "int8"] = "f16"

    cpu_signs: list[Sign] = []
    allow_cpu: bool = False
    error_signs: list[Sign] = []

    @property
    def own_model(self) -> bool:
        """Whether it names one model file, whatever the run's models are."""
        return bool(self.model) and MODEL_NAME not in self.model

    def file(self, key: str, text: str) -> Path:
        """A file that the TOML names, relative to its own folder."""
        path = named_path(self.path.parent, text).absolute()
        try:
            check_file(path)
            path.open("rb").close()
        except OSError as error:
            raise self.mistake(f"cannot read {path} (`{key}`): {error.strerror}") from None
        return path

    def check_fits(self, workloads: Sequence[Workload], cut: bool) -> None:
        """One model file must not be set against several models or sizes, or a part of itself."""
        if cut and not self.model and self.model_suffix not in ("", ".onnx"):
            raise self.mistake(
                f"it would run the whole {self.model_suffix} file, and --outputs asks for a part. "
                "Set `model` to a file that ends at the same tensors"
            )
        names = list(dict.fromkeys(workload.name for workload in workloads))
        if self.own_model and len(names) > 1:
            raise self.mistake(
                f"it names one model, but the run has {len(names)} ({', '.join(names)}). Give "
                f"`bench run` the MODEL that it matches, or put {MODEL_NAME} in `model`"
            )
        told = re.search(r"\{(input|shape|whc_shapes)", " ".join(self.arguments))
        if self.model and len(workloads) > len(names) and (not told or told[1] in self.values):
            raise self.mistake("its command names no input or shape, so it cannot follow a sweep")

    def mistake(self, text: str) -> InputError:
        return InputError(f"{self.path}: {text}.")


def load_runtimes(paths: Sequence[Path | None]) -> list[Runtime | None]:
    """None stands for our own backend."""
    runtimes = [_load(path) if path else None for path in paths]
    taken = {BUILTIN}
    for runtime in filter(None, runtimes):
        if runtime.name.lower() in taken:
            raise runtime.mistake(f"the name '{runtime.name}' is taken. Give it another `name`")
        taken.add(runtime.name.lower())
    return runtimes


def presets() -> list[str]:
    return sorted(path.stem for path in PRESETS.glob("*.toml"))


def _load(path: Path) -> Runtime:
    if str(path) in presets() and not path.is_file():
        raise InputError(
            f'--runtime takes a TOML file. Write one with preset = "{path}", and the paths of '
            "its `binary` and `model`."
        )
    keys = _read(path)
    if (preset := keys.pop("preset", None)) is not None:
        if preset not in presets():
            raise InputError(f"{path}: `preset` takes {', '.join(presets())}, not '{preset}'.")
        base = _read(PRESETS / f"{preset}.toml")
        if isinstance(keys.get("values"), dict):
            keys["values"] = base.get("values", {}) | keys["values"]
        keys = base | keys
    name = name_part(str(keys.get("name", path.stem)))
    try:
        return Runtime.model_validate(keys | {"path": path, "name": name})
    except ValidationError as error:
        raise InputError(f"{path}: {' '.join(map(_complaint, error.errors()))}") from None


def _read(path: Path) -> dict[str, Any]:
    return read_toml(path, "runtime file", InputError)


def _complaint(error: Any) -> str:
    key = ".".join(map(str, error["loc"]))
    if error["type"] == "missing":
        return f"`{key}` is missing."
    if error["type"] == "extra_forbidden":
        hint = did_you_mean(key, ["preset", *Runtime.model_fields], quote="`")
        return f"`{key}` is not a key.{hint}"
    return f"`{key}`: {error['msg'].removeprefix('Value error, ')}."
