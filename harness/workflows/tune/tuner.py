"""One `bench tune` from start to finish: share out the time, search, confirm and write."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from backend.errors import InputError, ToolError, UnsupportedError
from backend.recipe import STORAGES, Recipe
from harness.devices import select_one
from harness.preflight import preflight
from harness.request.options import Options
from harness.request.variants import with_storage
from harness.session.session import Session, open_session
from harness.support.disk import is_disk_full
from harness.support.files import make_folder
from harness.support.progress import Line
from harness.tunings.files import Picks, Tuning, read_tunings, write_tuning
from harness.tunings.space import is_fixed
from harness.workflows.tune.confirmation import Contender, best_of, race, race_seconds
from harness.workflows.tune.result import TuneResult
from harness.workflows.tune.search import RejectedError, Search
from harness.workloads import Workload

# Of a precision's time, the storage whose default is the faster gets this share.
FAVOURITE_SHARE = 0.7
# A storage that nobody asked for is not searched if its default is this many times slower.
HOPELESS = 1.5


@dataclass
class TuneOutcome:
    session: Session  # closed by now
    results: list[TuneResult]
    errors: list[str]

    def exit_status(self) -> int:
        wrong = any(result.asked and result.status == "wrong" for result in self.results)
        return 3 if self.errors else int(wrong)


def tune(options: Options, line: Line) -> TuneOutcome:
    """Raises only if the work cannot start, or for bad input."""
    workloads, errors = preflight(options).workloads, []
    assert options.tunings
    with open_session(select_one(options.device), options, line) as session:
        make_folder(options.tunings, "--tunings")
        tuner = _Tuner(session, options.tunings)
        try:
            for workload in workloads:
                tuner.tune_model(workload, session.line.about(workload.name))
        except (ToolError, InputError, KeyboardInterrupt) as error:
            if isinstance(error, InputError) and not is_disk_full(error):
                raise
            errors.append(f"{str(error) or 'Interrupted.'} The same command goes on from here.")
    statuses = {result.status for result in tuner.results if result.asked}
    if not errors and ("failed" in statuses or statuses == {"unsupported"}):
        errors.append("Not every variant could be tuned.")
    return TuneOutcome(session, tuner.results, errors)


class _Tuner:
    def __init__(self, session: Session, folder: Path) -> None:
        self.session, self.options, self.folder = session, session.options, folder
        self.results: list[TuneResult] = []  # they outlast an interruption
        self._latest_winners: Picks = {}

    def tune_model(self, workload: Workload, line: Line) -> None:
        end, session = time.monotonic() + self.options.search_s, self.session
        asked = session.recipes(workload.model)
        rivals: dict[Recipe, list[Recipe]] = {}  # those that differ only in storage
        for variant in asked:
            rivals.setdefault(replace(variant, storage="", tiling=""), []).append(variant)
        for done, variants in enumerate(rivals.values()):
            start = time.monotonic()
            share_s = (end - start) / (len(rivals) - done)
            if not (is_fixed(session, "storage") or self.options.axes.tiling):
                (other,) = set(STORAGES) - {session.profile.storage}
                variants.append(with_storage(variants[0], other, session.profile))
            if results := self._begin(workload, variants, asked, line):
                kept_s = min(race_seconds(list(results), session.budget), share_s / 2)
                if self.options.search_s:
                    self._search(list(results), start + share_s - kept_s)
                self._confirm(workload, results, line.about(variants[0].precision))

    def _begin(
        self, workload: Workload, variants: Sequence[Recipe], asked: Sequence[Recipe], line: Line
    ) -> dict[Search, TuneResult]:
        """A search for each variant whose default is right. The others are results already."""
        results: dict[Search, TuneResult] = {}
        for variant in variants:
            axes = variant.precision, variant.storage, variant.workgroup
            result = TuneResult(workload.name, workload.shape, *axes, asked=variant in asked)
            try:
                about = line.about(f"{variant.precision} {variant.storage}")
                search = Search(self.session, workload, variant, about, self.options.fresh)
            except RejectedError as error:
                result.status, result.reason = error.args
            except UnsupportedError as error:
                result.status, result.reason = "unsupported", str(error)
            except ToolError as error:
                result.status, result.reason = "failed", str(error)
            else:
                times = search.default_ms / next(iter(results), search).default_ms
                if result.asked or times < HOPELESS:
                    results[search] = result
                    continue
                result.status = "skipped"
                result.reason = f"Untuned, it takes {times:.1f} times as long as the profile's."
            self.results.append(result)
        return results

    def _search(self, searches: list[Search], deadline: float) -> None:
        """The slower storage goes first, so that any time that it leaves goes to the faster."""
        searches.sort(key=lambda search: -search.default_ms)
        for search in searches:
            now = time.monotonic()
            share = 1 if search is searches[-1] else 1 - FAVOURITE_SHARE
            search.line.event(f"searching {search.untried} candidates")
            search.try_first(self._latest_winners)
            search.run(now + (deadline - now) * share)
            self._latest_winners |= search.log.winners(search.labels)
        for search in searches[:-1]:
            search.run(deadline)

    def _confirm(self, workload: Workload, results: dict[Search, TuneResult], line: Line) -> None:
        line.event("confirming on the whole model")
        earlier = {tuning.key: tuning.choices for tuning in read_tunings(self.folder).values()}
        entries = {}
        for search in results:
            # An earlier tuning competes too, so that a short search cannot replace a better one.
            entries[search] = [Contender(search, {})]
            proven = earlier.get(search.space.key, {})
            for picks in (search.log.winners(search.labels), proven):
                if search.space.offers(picks) and all(picks != e.picks for e in entries[search]):
                    entries[search].append(Contender(search, picks, proven=picks == proven))
        race([entry for each in entries.values() for entry in each], self.session, workload, line)
        best = {}
        for search, (default, *contenders) in entries.items():
            self.results.append(results[search])
            if default.fault:
                results[search].status, results[search].reason = default.fault
                continue
            for entry in contenders:
                if entry.fault:  # the next search looks for the culprit
                    search.reject(entry.picks, *entry.fault)
            best[search] = best_of(default, contenders)
            results[search].describe(best[search], default, contenders)
        usual = self.session.profile.storage
        baseline = next((e for e in best.values() if e.search.variant.storage == usual), None)
        for search, entry in best.items():
            if baseline and entry is not baseline and entry.over(baseline).verdict == "faster":
                results[search].instead_of = usual
            self._write(entry, results[search])

    def _write(self, entry: Contender, result: TuneResult) -> None:
        tuning = Tuning(
            model=result.model,
            key=entry.search.space.key,
            choices=dict(sorted(entry.picks.items())),
            instead_of=result.instead_of,
            confirmed=result.reason,
            rejected=result.rejected,
        )
        result.tuning, result.file = tuning.id, write_tuning(tuning, self.folder)
