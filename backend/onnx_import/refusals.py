"""One message for all that keeps a model from running."""

from collections.abc import Sequence
from dataclasses import dataclass
from textwrap import shorten

from backend.errors import InputError

MOST_LINES = 14  # which leaves one for the command that cuts off a tail
LONGEST_LINE = 300


class TailError(InputError):
    """The model runs up to these tensors."""

    outputs: Sequence[str] = ()


@dataclass(frozen=True)
class Unsupported:
    op_type: str
    node: str
    reason: str  # empty if no form of the op runs


def refusal(ops: Sequence[Unsupported], others: Sequence[str], cut_at: Sequence[str]) -> InputError:
    """The ops come first, since no other change helps while they are there."""
    lines = [*_op_lines(ops, MOST_LINES - len(others) - bool(cut_at)), *others]
    lines[1:] = [line[0].upper() + line[1:] for line in lines[1:]]
    if not cut_at:
        return InputError("\n".join(lines))
    error = TailError("\n".join([*lines, "Only its tail cannot run. --outputs cuts that off"]))
    error.outputs = cut_at
    return error


def _op_lines(ops: Sequence[Unsupported], most: int) -> list[str]:
    by_type: dict[str, list[Unsupported]] = {}
    for op in ops:
        by_type.setdefault(op.op_type, []).append(op)
    groups = sorted(by_type.values(), key=len, reverse=True)
    shown = len(groups) if len(groups) < most else most - 2
    lines = ["it has unsupported ops:"] * bool(ops)
    for group in groups[:shown]:
        first = group[0]
        reason = f" ({shorten(first.reason, LONGEST_LINE)})" * bool(first.reason)
        where = f"{'first ' * (len(group) > 1)}at {first.node}"
        lines.append(f"  {len(group)} {first.op_type}{reason}, {where}")
    if rest := ", ".join(f"{len(group)} {group[0].op_type}" for group in groups[shown:]):
        lines.append(f"  and {shorten(rest, LONGEST_LINE)}")
    return lines
