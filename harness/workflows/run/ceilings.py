"""What explains a layer's time: the GPU's ceilings, and what its compiler says of each kernel.

Both are kept in the cache, since only another GPU or driver changes them.
"""

import hashlib
import json
import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from backend.cache import cached_file
from backend.compiling.shader_sources import read_sources
from backend.gpu import INTEGER_DOT, PIPELINE_STATISTICS
from backend.probes import ceilings as ceiling_probe
from backend.recipe import INT8
from harness.session.session import Session
from harness.subjects.cases import Case
from harness.subjects.plan_subject import PlanSubject

# Every vendor has its own names and units, so these are kept in the driver's words.
REGISTERS_OR_SPILLS = re.compile(r"regist|gpr|spill|scratch|local memory|stack", re.IGNORECASE)


def add_ceilings(session: Session, cases: Sequence[Case]) -> None:
    """To the cases whose layers were timed."""
    source = read_sources()["ceiling.comp"].text

    def measured(measure: Callable[..., float], *arguments: str) -> float:
        about = session.device.model, source, measure.__name__, arguments
        return float(
            _cached(session, "ceilings", about, lambda: measure(session.runner.get(), *arguments))
        )

    for case in cases:
        if case.layer_ms:
            arithmetic = _arithmetic(case.columns["precision"], session)
            case.columns |= {
                "peak_gflops": measured(ceiling_probe.measure_gflops, arithmetic),
                "peak_gb_s": measured(ceiling_probe.measure_gb_s),
                "dispatch_us": measured(ceiling_probe.measure_dispatch_us),
            }


def add_registers(session: Session, cases: Sequence[Case]) -> None:
    """While the cases are still loaded."""
    for case in cases if PIPELINE_STATISTICS in session.gpu.features else ():
        subject = case.subject
        if case.layer_ms and isinstance(subject, PlanSubject) and subject.loaded:
            plan = subject.plan
            about = plan.pipelines, plan.features
            said = _cached(session, "registers", about, partial(_registers, subject))
            case.layer_registers = {one.layer: said[one.pipeline] for one in plan.dispatches}


def _registers(subject: PlanSubject) -> list[list[str]]:
    return [
        [f"{name}={value}" for name, value in each.items() if REGISTERS_OR_SPILLS.search(name)]
        for each in subject.pipeline_statistics()
    ]


def _arithmetic(precision: str, session: Session) -> str:
    """The precision in which the driver really computes this one."""
    if precision == "f16" or (precision == INT8 and INTEGER_DOT in session.planned_gpu.features):
        return precision
    if precision in ("mediump", "lowp"):
        return "fp32" if session.in_half.get("mediump") is False else "mediump"
    return "mediump" if precision == "highp" and session.in_half.get("highp") else "fp32"


def _cached(session: Session, kind: str, about: object, find: Callable[[], Any]) -> Any:
    key = hashlib.sha256(repr((session.gpu.name, session.gpu.driver, about)).encode()).hexdigest()
    path = cached_file(kind, f"{key[:16]}.json", lambda draft: draft.write_text(json.dumps(find())))
    return json.loads(path.read_bytes())
