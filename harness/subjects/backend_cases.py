"""The variants that run on our own backend."""

import shlex
from typing import Any

from backend.errors import UnsupportedError
from backend.plan import Plan
from backend.planning.plan_cache import cached_plan
from backend.planning.planner import shader_hash
from backend.recipe import Recipe
from harness.models import converted_from
from harness.request.command_line import command_line
from harness.request.variants import axis_values, file_name, shaders_name
from harness.session.output_check import OutputCheck
from harness.session.session import Session
from harness.subjects.cases import Case
from harness.subjects.plan_subject import PlanSubject
from harness.tunings.files import Tunings
from harness.tunings.matching import Tuned, apply_tunings
from harness.workloads import Workload


def backend_cases(tunings: Tunings, session: Session, workload: Workload) -> list[Case]:
    def case_of(tuned: Tuned) -> Case:
        case = plan_case(session, workload, tuned.variant)
        case.columns |= tuned.columns()
        if case.diagnose and tuned.variant.choices:
            case.diagnose += " " + shlex.join(["--tuning", str(tuned.file)])
        return case

    variants = apply_tunings(tunings, session, workload, session.recipes(workload.model))
    return list(map(case_of, variants))  # one at a time: each packs its own copy of the weights


def plan_case(
    session: Session,
    workload: Workload,
    variant: Recipe,
    plan: Plan | None = None,
    *,
    checked: bool = True,
    **more_columns: Any,
) -> Case:
    """The case of one variant. Its plan is made here, unless one is given."""
    options, axes = session.options, session.options.axes
    columns = {
        **axis_values(variant),
        "shaders": shaders_name(variant.shaders, axes),
        "precise": ",".join(sorted(variant.precise)),
        "converted_from": converted_from(workload.model),
        "emulated": variant.emulated,
        "profile_choice": variant.precision == session.profile.precision,
        **more_columns,
    }
    case = Case(file_name(variant, axes), columns)
    try:
        plan = plan or cached_plan(workload.model, variant)
    except UnsupportedError as error:
        case.error = error
        return case
    columns["shader_hash"] = shader_hash(plan)
    check = OutputCheck.of(workload.reference, variant, options.max_error)
    case.subject = PlanSubject(session, plan, workload, check if checked else None)
    case.diagnose = command_line(
        "diagnose",
        workload.argument,
        variant,
        device=session.device.address,
        profile=options.profile,
        input=options.input,
        shapes=workload.asked_shapes,
        outputs=options.outputs,
    )
    return case
