"""What a search has learned, and what it should try next. It is saved after every load."""

from collections import Counter
from statistics import geometric_mean

from pydantic import BaseModel

from harness.tunings.files import Picks, Rejection
from harness.tunings.space import Labels

# A candidate must take at most this share of the default's time. Less is within the noise.
WORTHWHILE = 0.97
# The best of many timings is partly luck, so each layer's leaders are timed again.
FINALISTS = 3
# This many are tried in the backend's order. Then every second one is a neighbour of the best.
OPENING = 4
# A setting that was in this many rejected candidates, and in no right one, is left alone: a driver
# that breaks one algorithm would otherwise cost two loads for each of its candidates.
STRIKES = 3


class SearchLog(BaseModel):
    ratios: dict[str, dict[str, list[float]]] = {}  # time over the default's, by layer and label
    rejected: list[Rejection] = []
    faulty: list[Picks] = []  # batches that went wrong as a whole
    halves: list[Picks] = []  # their parts, still to be tried; the last comes first

    def record_times(self, batch: Picks, ratios: dict[str, float]) -> None:
        self._close(batch)
        for layer, choice in batch.items():
            self.ratios.setdefault(layer, {}).setdefault(choice, []).append(ratios[layer])

    def record_fault(self, batch: Picks, status: str, reason: str) -> None:
        """Blames the candidate if it was alone, and else plans to try each half."""
        self._close(batch)
        if len(batch) == 1:
            ((layer, choice),) = batch.items()
            facts = {"layer": layer, "choice": choice, "status": status, "reason": reason}
            self.rejected.append(Rejection.model_validate(facts))
            return
        if status in ("wrong", "imprecise"):
            self.faulty.append(batch)
        alike = sorted(batch.items(), key=lambda pick: pick[1])  # they tend to fail together
        middle = len(alike) // 2
        self.halves += [dict(alike[middle:]), dict(alike[:middle])]

    def explore(self, labels: Labels) -> Picks:
        """One untried candidate for each layer that has one."""
        distrusted = self._distrusted(labels)
        while self.halves:
            half = {
                layer: choice
                for layer, choice in self.halves.pop().items()
                if choice in labels.get(layer, ()) and not _settings(choice) & distrusted
            }
            if half:
                self.halves.append(half)  # until it has a result, which Ctrl-C may prevent
                return half
        batch, rejected, leaders = {}, self._rejected(), self._leaders(labels)
        for layer, (default, *others) in labels.items():
            timed = self.ratios.get(layer, {})
            untried = [
                choice
                for choice in others
                if choice not in timed
                and (layer, choice) not in rejected
                and not _settings(choice) & distrusted
            ]
            if len(timed) >= OPENING and len(timed) % 2 == 0:
                best = _settings(next(iter(leaders[layer]), default))
                untried.sort(key=lambda choice: len(_settings(choice) - best))
            if untried:
                batch[layer] = untried[0]
        return batch

    def retime(self, labels: Labels) -> Picks:
        """For each layer, a leader that was timed only once."""
        return {
            layer: choice
            for layer, leaders in self._leaders(labels).items()
            for choice in reversed(leaders[:FINALISTS])
            if len(self.ratios[layer][choice]) == 1
        }

    def winners(self, labels: Labels) -> Picks:
        return {layer: leaders[0] for layer, leaders in self._leaders(labels).items() if leaders}

    def tried(self, labels: Labels) -> int:
        timed = {(layer, choice) for layer, each in self.ratios.items() for choice in each}
        seen = timed | self._rejected()
        return sum(choice in labels.get(layer, ()) for layer, choice in seen)

    def _leaders(self, labels: Labels) -> Labels:
        """Each layer's candidates that beat its default and are above suspicion, the best first."""
        barred = rejected = self._rejected()
        for batch in self.faulty:
            # No culprit was found, so the fault comes and goes, or needs several of them.
            if rejected.isdisjoint(batch.items()):
                barred = barred | batch.items()
        leaders = {}
        for layer, offered in labels.items():
            ranked = sorted(
                (geometric_mean(ratios), choice)
                for choice, ratios in self.ratios.get(layer, {}).items()
                if choice in offered and (layer, choice) not in barred
            )
            leaders[layer] = [choice for ratio, choice in ranked if ratio <= WORTHWHILE]
        return leaders

    def _distrusted(self, labels: Labels) -> set[str]:
        faults = [one.choice for one in self.rejected if one.status != "unsupported"]
        strikes = Counter(setting for choice in faults for setting in _settings(choice))
        right = [offered[0] for offered in labels.values()]
        right += [choice for timed in self.ratios.values() for choice in timed]
        proven = set[str]().union(*map(_settings, right))
        return {setting for setting, count in strikes.items() if count >= STRIKES} - proven

    def _rejected(self) -> set[tuple[str, str]]:
        return {(one.layer, one.choice) for one in self.rejected}

    def _close(self, batch: Picks) -> None:
        if batch in self.halves:
            self.halves.remove(batch)


def _settings(choice: str) -> set[str]:
    return set(choice.split())
