"""Scores a classifier on a dataset: first the CPU reference, then each variant against it."""

import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from backend.errors import InputError
from backend.ir.tensor import Tensor
from backend.onnx_import import Model
from harness.accuracy.cpu import Arrays, run_on_cpu, runnable
from harness.datasets.arrays import ArraySamples
from harness.datasets.folders import ImageSamples
from harness.datasets.samples import LabelledSamples, Sample
from harness.datasets.worst_batches import Batch, WorstBatches
from harness.models.inputs import describe
from harness.request.dataset import Dataset
from reports.analysis.task import share_interval

MOST_FLIPS_NAMED = 1000
FP32_TIE = 1e-6  # a few roundings of the largest score, or of 1 inside a sigmoid
NO_CLASS = -1  # the choice where scores are not finite


@dataclass
class Hits:
    top1: int = 0
    top5: int = 0

    def add(self, scores: np.ndarray, label: int) -> int:
        """Returns the chosen class. Of equal scores the first wins, as with argmax."""
        if not np.isfinite(scores).all():
            return NO_CLASS
        ahead = (scores[:label] >= scores[label]).sum() + (scores[label:] > scores[label]).sum()
        self.top1 += int(ahead == 0)
        self.top5 += int(ahead < 5)
        return int(scores.argmax())


@dataclass
class TaskScore:
    task: "Task"
    worst: WorstBatches
    tie: float  # a lead this small may go either way
    hits: Hits = field(default_factory=Hits)
    flips: int = 0
    lost: int = 0
    gained: int = 0
    lost_ties: int = 0
    flipped: list[str] = field(default_factory=list)
    non_finite: int = 0
    first_non_finite: str = ""

    def add(self, sample: Sample, scores: np.ndarray, right: np.ndarray) -> None:
        choice, expected = self.hits.add(scores, sample.label), int(right.argmax())
        if choice == expected:
            return
        self.flips += 1
        self.lost += expected == sample.label
        self.gained += choice == sample.label
        if choice == NO_CLASS:
            self.non_finite += 1
            self.first_non_finite = self.first_non_finite or sample.name
        elif expected == sample.label:
            tie = max(self.tie, FP32_TIE * max(1, float(np.abs(right).max())))
            self.lost_ties += bool(right[expected] - right[choice] <= tie)
        if len(self.flipped) < MOST_FLIPS_NAMED:
            name = self.task.samples.classes.name
            given = "not finite" if choice == NO_CLASS else name(choice)
            self.flipped.append(
                f"{sample.name}: {given} instead of {name(expected)} (label {name(sample.label)})"
            )

    def columns(self) -> dict[str, Any]:
        """For the variant's row of the results table."""
        task, size = self.task, len(self.task.samples)
        row: dict[str, Any] = {
            "dataset": task.name,
            "dataset_size": size,
            "flips": self.flips,
            "flips_lost": self.lost,
            "flips_gained": self.gained,
            "flipped": self.flipped,
        }
        for top in ("top1", "top5") if task.class_count > 5 else ("top1",):
            hits = getattr(self.hits, top)
            row[top] = hits / size
            row[f"{top}_low"], row[f"{top}_high"] = share_interval(hits, size)
            row[f"reference_{top}"] = getattr(task.reference, top) / size
        if self.non_finite:
            row["status"] = "wrong"
            row["reason"] = (
                f"the scores of {self.non_finite} of {size} samples of {task.name} are not "
                f"finite, the first being {self.first_non_finite}"
            )
        return row


class Task:
    """Making one reads every sample, so that a bad one is refused before any device work."""

    def __init__(self, dataset: Dataset, model: Model) -> None:
        path = Path(dataset.path)
        self.name = path.resolve().name
        self.model, self.scores = model, _scores_output(model)
        self._batch, self.class_count = self.scores.shape[0], math.prod(self.scores.shape[1:])
        kind = ArraySamples if path.suffix.lower() == ".npz" else ImageSamples
        self.samples: LabelledSamples = kind(dataset, model.inputs, self.class_count)
        if isinstance(self.samples, ArraySamples):
            self.samples.check_fixed(model.fixed)
        self.first_inputs = _stack(next(self._batches()), self._batch)
        self.reference = Hits()
        logarithms, counted = 0.0, 0
        for batch, _, outputs in self._on_cpu():
            for sample, scores in self._rows(batch, outputs):
                if self.reference.add(scores, sample.label) == NO_CLASS:
                    raise InputError(
                        f"The scores of {model.name} for {sample.name} of '{path}' are not finite "
                        "even on the CPU."
                    )
                if peak := float(np.abs(scores).max()):
                    logarithms, counted = logarithms + math.log(peak), counted + 1
            for name, output in outputs.items():
                if not np.isfinite(output).all():
                    raise InputError(
                        f"Output '{name}' of {model.name} for {self._name(batch)} is not finite "
                        "even on the CPU, so results cannot be checked."
                    )
        self._typical_peak = math.exp(logarithms / max(counted, 1))

    def score(
        self, infer: Callable[[Arrays], Arrays], tick: Callable[[str], object], tie: float = 0
    ) -> TaskScore:
        """`tick` is told of the progress, and may raise to stop it.

        The CPU runs every sample again, since its outputs for a large set fit nowhere.
        """
        score, done = TaskScore(self, WorstBatches(self.scores.name, self._typical_peak), tie), 0
        for batch, inputs, expected in self._on_cpu():
            tick(f"scoring sample {done + 1} of {len(self.samples)}")
            outputs = dict(infer(inputs))
            score.worst.see(Batch(self._name(batch), inputs, outputs), expected)
            pairs = zip(self._rows(batch, outputs), self._rows(batch, expected), strict=True)
            for (sample, scores), (_, right) in pairs:
                score.add(sample, scores, right)
            done += len(batch)
        return score

    def _on_cpu(self) -> Iterator[tuple[list[Sample], dict[str, np.ndarray], Arrays]]:
        """Each batch, with the model's inputs and the CPU's outputs."""
        model, waiting = self.model, []

        def feeds() -> Iterator[Arrays]:
            for batch in self._batches():
                waiting.append((batch, _stack(batch, self._batch)))
                yield waiting[-1][1]

        for outputs in run_on_cpu(model.name, runnable(model.skeleton), feeds(), model.weights):
            yield *waiting.pop(0), outputs

    def _name(self, batch: list[Sample]) -> str:
        first = f"{batch[0].name} of {self.name}"
        return first if self._batch == 1 else f"the batch that starts with {first}"

    def _batches(self) -> Iterator[list[Sample]]:
        samples = iter(self.samples)
        while batch := list(itertools.islice(samples, self._batch)):
            yield batch

    def _rows(self, batch: list[Sample], outputs: Arrays) -> Iterator[tuple[Sample, np.ndarray]]:
        rows = outputs[self.scores.name].reshape(self._batch, -1).astype(float)
        return zip(batch, rows, strict=False)


def _stack(batch: list[Sample], size: int) -> dict[str, np.ndarray]:
    """A short last batch is filled up with its last sample."""
    full = batch + batch[-1:] * (size - len(batch))
    return {name: np.stack([sample.inputs[name] for sample in full]) for name in full[0].inputs}


def _scores_output(model: Model) -> Tensor:
    """The first output with one row of class scores for each sample."""
    batches = {port.shape[:1] for port in model.inputs}
    for port in model.outputs:
        wide = [side for side in port.shape[1:] if side != 1]
        is_amount = port.dtype.kind == "f" or port.dtype in (np.int8, np.uint8)
        if is_amount and len(wide) == 1 and batches == {port.shape[:1]}:
            return port
    inputs, outputs = (
        ", ".join(describe(port.name, port.dtype, port.shape) for port in ports)
        for ports in (model.inputs, model.outputs)
    )
    raise InputError(
        "--dataset needs a classifier: inputs that start with a batch dimension, and a float "
        f"or 8-bit output of BATCHxCLASSES. {model.name} takes {inputs} and gives {outputs}."
    )
