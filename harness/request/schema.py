"""How an option is declared: as a field of a dataclass, with `option(...)` for its default.

The command line, the Python functions and the suite file are all made from those fields.
"""

from collections.abc import Callable, Mapping
from dataclasses import MISSING, dataclass, field, fields, replace
from inspect import Parameter, signature
from typing import Any, Literal

from harness.request.completion import Completer

# Where a suite has the key: above the tables, under [[models]] only, or in the table of that name.
SuitePlace = Literal["top", "model", "variants", "budget", "thresholds"]


@dataclass(frozen=True)
class ValueType:
    """What an option takes, and how that is checked."""

    typed: Any  # its type on the command line
    parse: Callable[[str, Any], Any] = lambda flag, given: given  # raises InputError
    python: Any = None  # its type in Python, if that differs
    toml: Any = None  # its type in a suite, if that differs. Any takes what could be typed
    limits: Mapping[str, float] = field(default_factory=dict)  # for a suite, as pydantic names them
    typer: Mapping[str, Any] = field(default_factory=dict)  # more arguments of typer.Option
    complete: Completer | None = None
    is_path: Callable[[str], bool] = lambda text: False  # a suite's paths start at its folder


@dataclass(frozen=True)
class Option:
    name: str  # in Python and in suites
    attribute: str
    type: ValueType
    metavar: str | None
    help: Mapping[str, str]  # by each command that takes it
    default: Any
    suite: SuitePlace | None

    @property
    def flag(self) -> str:
        return f"--{self.name.replace('_', '-')}"

    @property
    def shown_default(self) -> Any:
        return None if self.default is MISSING or isinstance(self.default, tuple) else self.default


def option(
    type: ValueType,
    metavar: str | None,
    help: str,
    commands: str = "run",
    *,
    default: Any = None,
    name: str = "",
    suite: SuitePlace | None = None,
    **other_help: str,
) -> Any:
    """A keyword that is a command's name, such as `tune="..."`, adds it with a help of its own."""
    helps = dict.fromkeys(commands.split(), help) | other_help
    declared = Option(name, "", type, metavar, helps, default, suite)
    return field(default=default, metadata={"option": declared})


def declared_in(group: Any) -> list[Option]:
    """The options of a dataclass. A field with a `group` in its metadata stands for that one's."""
    found = []
    for member in fields(group):
        if "group" in member.metadata:
            found += declared_in(member.metadata["group"])
        elif own := member.metadata.get("option"):
            found.append(replace(own, name=own.name or member.name, attribute=member.name))
    return found


def show_parameters(function: Any, annotations: Mapping[str, tuple[Any, Any]]) -> None:
    """Adds keywords, each with a type and a default, to the signature of one that takes `**`."""
    old = signature(function)
    own = [one for one in old.parameters.values() if one.kind != Parameter.VAR_KEYWORD]
    added = [
        Parameter(name, Parameter.KEYWORD_ONLY, default=default, annotation=annotation)
        for name, (annotation, default) in annotations.items()
    ]
    function.__signature__ = old.replace(parameters=own + added)
