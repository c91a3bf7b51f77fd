"""The right answer for one model and input, and the verdict on a GPU's."""

import hashlib
import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Literal

import numpy as np
import onnx

from backend.cache import cached_file
from backend.errors import InputError
from backend.onnx_import import Model
from backend.recipe import INT8
from harness.accuracy import metrics
from harness.accuracy.allowance import Allowance
from harness.accuracy.bounds import HALF, REQUANTIZED, SINGLE, bound_ratios
from harness.accuracy.composite import QUANTIZE, unfolded
from harness.accuracy.cpu import REFERENCE_VERSION, Arrays, run_on_cpu, runnable
from harness.accuracy.exact import run_exactly
from harness.accuracy.labels import label_outputs
from harness.accuracy.overflow import Precise, overflow_note
from harness.accuracy.quantized import zero_points
from harness.accuracy.rounding import Arithmetic
from harness.accuracy.survey import TensorFacts, survey
from harness.support.arrays import arrays_hash
from harness.support.version import code_hash

DEFAULT_BUDGET = 5e-2
# A few trials clear an output that is well inside its bound. Only many can call one wrong.
QUICK_TRIALS, THOROUGH_TRIALS = 3, 24
CLEARLY_INSIDE = 0.5
SEVERITY = ("ok", "imprecise", "wrong")


@dataclass(frozen=True)
class Accuracy:
    """A verdict and its measures. With several outputs, each measure is the worst one's.

    Class ids, masks and indices count only in `top1_agreement`.
    """

    status: Literal["ok", "imprecise", "wrong"]
    reason: str = ""
    max_rel_error: float = math.nan
    snr_db: float = math.nan
    cosine: float = math.nan
    top1_agreement: float = math.nan
    non_finite: int = 0
    bound_ratio: float = math.nan  # the worst error over its bound; above 1 is wrong


class Reference:
    def __init__(self, model: Model, inputs: Arrays) -> None:
        self._model, self._proto, self._inputs = model, runnable(model.skeleton), inputs
        self._bounds: dict[tuple[Arithmetic, int], Arrays] = {}
        self.outputs = self._cached(
            "references",
            REFERENCE_VERSION,
            lambda: next(run_on_cpu(model.name, self._proto, [inputs], model.weights)),
        )
        for port in model.outputs:
            name, array = port.name, self.outputs[port.name]
            if array.shape != port.shape:
                raise InputError(
                    f"Output '{name}' of {model.name} is {port.shape} by ONNX's rules, but "
                    f"onnxruntime makes it {array.shape}, so results cannot be checked. "
                    "If the model uses auto_pad, export it with explicit pads."
                )
            if not np.isfinite(array).all():
                raise InputError(
                    f"Output '{name}' of {model.name} is not finite even on the CPU, so results "
                    "cannot be checked. Give an input that suits the model with --input FILE.npz."
                )

    def judge(
        self, outputs: Arrays, precision: str, budget: float = DEFAULT_BUDGET, precise: Precise = ()
    ) -> Accuracy:
        for name, expected in self.outputs.items():
            if name not in outputs or outputs[name].shape != expected.shape:
                return Accuracy("wrong", f"no output '{name}' of shape {expected.shape} came back")
        quick = self._verdict(outputs, self.outputs, precision, budget, QUICK_TRIALS)
        if quick.status == "ok" and quick.bound_ratio <= CLEARLY_INSIDE:
            return quick
        # onnxruntime rounds too, so float64 is tried first. But some models count on fp32's
        # rounding, as when a mask of -1e9 swallows a score, so either answer may be the right one.
        for trials in (QUICK_TRIALS, THOROUGH_TRIALS):
            verdicts = [
                self._verdict(outputs, answer, precision, budget, trials)
                for answer in (self.exact_outputs, self.outputs)
            ]
            best = min(verdicts, key=lambda verdict: SEVERITY.index(verdict.status))
            if best.bound_ratio <= CLEARLY_INSIDE:
                break
        # Our int8 keeps its floats in fp32. Another runtime's may not.
        in_half = precision != "fp32" and (precision != INT8 or precise is None)
        if best.status == "wrong" and in_half:
            note = overflow_note(self._model.graph, self._facts, precise)
            return replace(best, reason=best.reason + note)
        return best

    @cached_property
    def exact_outputs(self) -> Arrays:
        """As `outputs`, but worked out in float64, where that gives finite values."""
        model, inputs = self._model, self._inputs
        exact = self._cached(
            "references",
            "exact",
            lambda: run_exactly(model.name, self._proto, inputs, model.weights),
        )
        return {n: np.where(np.isfinite(it), it, self.outputs[n]) for n, it in exact.items()}

    @cached_property
    def labels(self) -> set[str]:
        """The outputs that hold class ids, masks or indices."""
        return label_outputs(self._proto, self.outputs)

    def outputs_by_meaning(self) -> Arrays:
        """Labels as integers and amounts as floats, with codes counted from their zero point."""
        return {
            name: array.astype(np.int64)
            if name in self.labels
            else array.astype(np.float32) - self._zeros.get(name, 0)
            for name, array in self.outputs.items()
        }

    def _verdict(
        self, outputs: Arrays, answer: Arrays, precision: str, budget: float, trials: int
    ) -> Accuracy:
        pairs = {
            name: (outputs[name].astype(np.float64), expected.astype(np.float64))
            for name, expected in answer.items()
        }
        amounts = [
            (output - self._zeros.get(name, 0), expected - self._zeros.get(name, 0))
            for name, (output, expected) in pairs.items()
            if name not in self.labels
        ]
        shares = {name: float(np.mean(np.equal(*pairs[name]))) for name in sorted(self.labels)}
        same = all(np.array_equal(*pair) for pair in pairs.values())
        ratio, worst = (0.0, "") if same else self._worst(pairs, precision, trials)

        if non_finite := sum(int((~np.isfinite(output)).sum()) for output, _ in pairs.values()):
            reason = f"{non_finite} values are not finite"
            if ratio > 1:
                return Accuracy("wrong", reason, non_finite=non_finite, bound_ratio=ratio)
            reason += (
                f", as {precision} explains: a divisor or a logarithm's operand rounds to zero"
            )
            return Accuracy("imprecise", reason, math.inf, non_finite=non_finite, bound_ratio=ratio)

        error = max((metrics.max_rel_error(*pair) for pair in amounts), default=math.nan)
        excesses = [f"the error of {error:.1e}"] if error > budget else []
        excesses += [
            f"that {np.sum(np.not_equal(*pairs[name]))} of the {pairs[name][0].size} values of "
            f"'{name}' flip within rounding"
            for name, share in shares.items()
            if 1 - share > budget
        ]
        status: Literal["ok", "imprecise", "wrong"] = "ok"
        reason = ""
        if ratio > 1:
            status, reason = "wrong", worst
        elif excesses:
            status = "imprecise"
            reason = f"{precision} explains {' and '.join(excesses)}, but the budget is {budget:g}"
        agreements = [*shares.values(), *(metrics.top1_agreement(*pair) for pair in amounts)]
        return Accuracy(
            status,
            reason,
            max_rel_error=error,
            snr_db=min((metrics.snr_db(*pair) for pair in amounts), default=math.nan),
            cosine=min((metrics.cosine(*pair) for pair in amounts), default=math.nan),
            top1_agreement=float(np.fmin.reduce(np.array(agreements))),
            bound_ratio=ratio,
        )

    @property
    def computed(self) -> list[str]:
        """The outputs that depend on the inputs."""
        return [name for name, made in self._model.graph.outputs.items() if made.value is None]

    def quick_bounds(self, precision: str) -> Arrays:
        """About the largest error that passes, for each element of each output."""
        return self._bounds_for(precision, QUICK_TRIALS)

    def _worst(
        self, pairs: dict[str, tuple[np.ndarray, np.ndarray]], precision: str, trials: int
    ) -> tuple[float, str]:
        """The largest ratio of an error to its bound, and a description of that element."""
        bounds, found = self._bounds_for(precision, trials), []
        for name, (output, expected) in pairs.items():
            ratios = bound_ratios(np.abs(output - expected), bounds[name])
            at = np.unravel_index(ratios.argmax(), ratios.shape)
            bound, beyond = float(bounds[name][at]), f"{np.sum(ratios > 1)} of {ratios.size} values"
            if name in self.labels:
                why = f"and rounding in {precision} cannot change it ({beyond} differ in this way)"
            else:
                size = (
                    f"{bound:.1e}" if self.outputs[name].dtype.kind == "f" else f"{bound // 1:.0f}"
                )
                why = f"where {precision} explains an error of {size}"
                why += f" ({beyond} are beyond their bound)"
            what = (
                f"'{name}'{[int(i) for i in at]} is {output[at]:.7g} instead of {expected[at]:.7g}"
            )
            found.append((float(ratios[at]), f"{what}, {why}"))
        return max(found)

    def _bounds_for(self, precision: str, trials: int) -> Arrays:
        # Some drivers compute highp in half, so all half variants get the same allowance.
        arithmetic = SINGLE if precision == "fp32" and not self._model_uses_half else HALF
        if self._is_requantized:
            arithmetic = REQUANTIZED

        def make() -> Arrays:
            bounds = self._allowance.bounds(arithmetic, trials)
            steps = self._allowance.steps(arithmetic)
            return {name: bound + steps.get(name, 0) for name, bound in bounds.items()}

        if (arithmetic, trials) not in self._bounds:
            about = f"{arithmetic} {trials}"
            self._bounds[arithmetic, trials] = self._cached("bounds", about, make)
        return self._bounds[arithmetic, trials]

    def _cached(self, kind: str, about: str, make: Callable[[], Arrays]) -> dict[str, np.ndarray]:
        """An array for each output."""
        names = [port.name for port in self._model.outputs]

        def write(path: Path) -> None:
            made = make()
            np.savez(path, *(made[name] for name in names))

        key = hashlib.sha256(f"{self._identity} {about}".encode()).hexdigest()
        with np.load(cached_file(kind, f"{key}.npz", write)) as saved:
            return dict(zip(names, saved.values(), strict=True))

    @cached_property
    def _allowance(self) -> Allowance:
        graph = self._model.name, self._steps, self._facts
        return Allowance(*graph, self._inputs, self.outputs, self._model.weights)

    @cached_property
    def _is_requantized(self) -> bool:
        """Whether it computes with codes that it has rounded to. Then flips outweigh the rest."""
        if all(node.op_type != QUANTIZE for node in self._proto.graph.node):
            return False

        def make() -> Arrays:
            return dict.fromkeys(self.outputs, np.array(self._allowance.inner_roundings))

        return any(self._cached("bounds", "roundings", make).values())

    @cached_property
    def _zeros(self) -> dict[str, int]:
        return zero_points(self._proto)

    @cached_property
    def _steps(self) -> onnx.ModelProto:
        return unfolded(self._proto)

    @cached_property
    def _facts(self) -> dict[str, TensorFacts]:
        return survey(self._model.name, self._steps, self._inputs, self._model.weights)

    @cached_property
    def _model_uses_half(self) -> bool:
        """The reference of such a model is itself only as good as half precision."""
        graph, half = self._proto.graph, onnx.TensorProto.FLOAT16
        casts = (
            a.i for n in graph.node if n.op_type == "Cast" for a in n.attribute if a.name == "to"
        )
        return half in (*casts, *(port.type.tensor_type.elem_type for port in graph.input))

    @cached_property
    def _identity(self) -> str:
        """Everything that the answers depend on: the model, its inputs and this package."""
        digest = hashlib.sha256(self._model.sha256.encode() + self._proto.SerializeToString())
        digest.update(arrays_hash(self._inputs).encode())
        digest.update(code_hash("accuracy"))
        return digest.hexdigest()
