"""One variant of one model on our own backend: a trial, and the checks that follow its timing."""

from collections.abc import Callable
from pathlib import Path

from backend.plan import Plan
from harness.session.dataset_check import input_file, judged_score
from harness.session.layer_check import check_layers
from harness.session.output_check import Columns, OutputCheck
from harness.session.session import Session
from harness.session.trial import Trial
from harness.workloads import Workload


class PlanSubject(Trial):
    def __init__(
        self, session: Session, plan: Plan, workload: Workload, check: OutputCheck | None
    ) -> None:
        super().__init__(session, plan, workload.inputs, check.see if check else None)
        self.check, self._workload = check, workload
        self.wrong_input: Path | None = None  # a dataset's batch that shows a fault
        self._score: Columns = {}
        self._layers: Columns = {}

    def columns(self) -> Columns:
        return self.startup | self._score | self._layers

    def check_layers(self) -> None:
        if self.check:
            self._layers = check_layers(self, self._workload, self.check)

    def score_dataset(self, tick: Callable[[str], object]) -> None:
        if self.check and (task := self._workload.task):
            self._score, self.wrong_input = judged_score(
                task, self.check, lambda inputs: self.answer(inputs)[0], tick
            )
            # Only a layer may show the fault, and layers are checked on the timed batch.
            wrong = (self.check.columns() | self.columns()).get("status") == "wrong"
            if wrong and not self.wrong_input and self._workload.inputs is task.first_inputs:
                self.wrong_input = input_file(task.first_inputs)
