"""The bodies of the runner's replies. A driver shares its memory, so they may be damaged."""

import math
import struct
from dataclasses import dataclass

import numpy as np

from backend.plan import Plan
from backend.runner.encoding import port_size

DAMAGE = (struct.error, ValueError, LookupError)  # what decoding a damaged reply raises
MOST_DISTINCT = 4
# A pipeline, a format, a value and a name. Only the value's low half is read: no count needs
# more, and a driver may leave the other half unset.
STATISTIC = struct.Struct("<IIi4x256s")
INTEGER_FORMATS = (1, 2)  # of VkPipelineExecutableStatisticFormatKHR


@dataclass
class TimedRuns:
    wall_ms: np.ndarray
    gpu_ms: np.ndarray  # NaN without timestamps
    outputs: list[dict[str, np.ndarray]]  # each distinct set of outputs seen


def decode_samples(plan: Plan, reply: bytes) -> TimedRuns:
    taken, distinct = struct.unpack_from("<II", reply)
    times = np.frombuffer(reply, "<f8", 2 * taken, 8).reshape(taken, 2)
    if not (taken and 0 < distinct <= MOST_DISTINCT):
        raise ValueError(f"it counts {taken} samples and {distinct} sets of outputs")
    if not (np.isfinite(times[:, 0]) & (times[:, 0] > 0)).all():
        raise ValueError("a time is not a number above 0")
    offset = 8 + times.nbytes
    outputs: list[dict[str, np.ndarray]] = [{} for _ in range(distinct)]
    for values in outputs:
        for port in plan.outputs:
            flat = np.frombuffer(reply, port.dtype, math.prod(port.shape), offset)
            values[port.name] = flat.reshape(port.shape).copy()
            offset += port_size(port)
    if offset != len(reply):
        raise ValueError("it is longer than its outputs")
    return TimedRuns(times[:, 0].copy(), times[:, 1].copy(), outputs)


def decode_statistics(plan: Plan, reply: bytes) -> list[dict[str, int]]:
    found: list[dict[str, int]] = [{} for _ in plan.pipelines]
    for index, kind, value, name in STATISTIC.iter_unpack(reply):
        if kind in INTEGER_FORMATS:
            found[index][name.partition(b"\0")[0].decode(errors="replace")] = value
    return found
