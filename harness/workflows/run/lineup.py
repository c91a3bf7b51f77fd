"""What is to take turns on each model, at each of its shapes."""

from dataclasses import dataclass

from harness.preflight import RequestFiles
from harness.runtimes.program import OutsideProgram
from harness.runtimes.subject import runtime_cases
from harness.session.session import Session
from harness.subjects.backend_cases import backend_cases
from harness.subjects.cases import Case, CaseGroup
from harness.subjects.control import Controls
from harness.tunings.files import Tunings
from harness.workloads import Workload


@dataclass(frozen=True)
class Lineup:
    workload: Workload | None  # None if outside programs bring model files that we need not read
    programs: list[OutsideProgram | None]  # None is our own backend
    tunings: Tunings
    controls: Controls | None

    def build(self, session: Session) -> CaseGroup:
        workload, first = self.workload, self.programs[0]
        columns = workload.columns() if workload else {"model": first and first.model.stem}
        session.clock.check()
        session.line.status(f"building {columns['model']}")
        cases: list[Case] = []
        for program in self.programs:
            if program:
                cases += runtime_cases(program, session)
            elif workload:
                cases += backend_cases(self.tunings, session, workload)
        if workload and self.controls:
            cases += self.controls(session, workload)
        return CaseGroup(session, columns, cases)


def lineups_of(files: RequestFiles, controls: Controls | None) -> list[Lineup]:
    workloads: list[Workload | None] = [*files.workloads] or [None]
    pairs = zip(workloads, files.programs, strict=True)
    return [Lineup(workload, programs, files.tunings, controls) for workload, programs in pairs]
