"""The control: a plan saved on a model's first night, which takes turns with it ever after.

Its shaders, weights and input never change, so when its time does, the phone has changed.
"""

from dataclasses import replace

from backend.errors import UnsupportedError
from backend.gpu import INTEGER_DOT
from backend.planning.planner import make_plan
from backend.recipe import Recipe
from harness.session.session import Session
from harness.subjects.backend_cases import plan_case
from harness.subjects.cases import Case
from harness.subjects.control_file import Control, pin_hash, read_pin, write_pin
from harness.workloads import Workload
from reports.store import Run


class Controls:
    """Makes the case of a model's control. Pins are archives, by the model's input shape."""

    def __init__(self, pins: list[bytes]) -> None:
        self._pins = pins
        self.new: dict[str, bytes] = {}  # by hash
        self.unreadable: set[str] = set()  # hashes

    def __call__(self, session: Session, workload: Workload) -> list[Case]:
        for pin in self._pins:
            if not (control := read_pin(pin)):
                self.unreadable.add(pin_hash(pin))
            elif control.shape == workload.shape:
                break
        else:
            if not (pin := _fresh_pin(session, workload)):
                return []
            self.new[pin_hash(pin)] = pin
            control = read_pin(pin)  # so that the first night runs what later ones will
        assert control
        pinned, recipe = replace(workload, inputs=control.inputs), Recipe(session.planned_gpu)
        name = pin_hash(pin)
        return [plan_case(session, pinned, recipe, control.plan, checked=False, control=name)]


def fold_controls(run: Run) -> Run:
    """A control is no variant. Its time goes into the rows that it took turns with."""
    is_control = run.results["control"] != ""
    controls = run.results[is_control].set_index("group")
    rows = run.results[~is_control]
    rows = rows.assign(
        control=rows["group"].map(controls["control"]).fillna(""),
        control_ms=rows["group"].map(controls["median_ms"]),
    )
    samples, layers = (t[t["case"].isin(rows["case"])] for t in (run.samples, run.layers))
    return Run(run.id, rows, samples, run.rounds, layers)


def _fresh_pin(session: Session, workload: Workload) -> bytes:
    """With the built-in shaders, and in the profile's own precision if the suite runs that."""
    variants = session.recipes(workload.model)
    for variant in sorted(variants, key=lambda one: one.precision != session.profile.precision):
        try:
            # A stored plan cannot ask for the integer dot product, and int8 runs without it.
            features = tuple(one for one in variant.gpu.features if one != INTEGER_DOT)
            gpu = replace(variant.gpu, features=features)
            plan = make_plan(
                workload.model, replace(variant, gpu=gpu, shaders=None, emulated=False)
            )
            return write_pin(Control(workload.shape, plan, workload.inputs))
        except UnsupportedError:
            continue
    return b""
