"""The largest error that an arithmetic explains, for each element of a model's outputs."""

from collections.abc import Mapping

import numpy as np
import onnx

from backend.ir.tensor import SMALLEST_HALF
from harness.accuracy.cpu import NO_WEIGHTS, Arrays, run_on_cpu
from harness.accuracy.labels import label_outputs
from harness.accuracy.noisy_graph import NoisyGraph
from harness.accuracy.rounding import Arithmetic
from harness.accuracy.survey import TensorFacts

HALF = Arithmetic(unit=2**-11, smallest=SMALLEST_HALF)
# Four times binary32's unit: the reference rounds too, and Vulkan's functions may be 3 ulp off.
SINGLE = Arithmetic(unit=2**-22, smallest=0)
# Once one code flips, others follow, until two runs round each value independently. They then
# differ by 0.41 steps (rms). With MARGIN and GAIN, this dither allows eight times that.
REQUANTIZED = Arithmetic(HALF.unit, HALF.smallest, dither=1 / 3)

# Standard deviations allowed. Among millions of healthy elements the worst is 5 or 6 away, and
# twice that leaves room for GPUs that round each product as well as each sum.
MARGIN = 12
# Trials exaggerate the noise, and the outcome is scaled back. That reaches values which a ReLU
# only just hides, and lifts single precision's noise above the simulation's own rounding.
GAIN = {HALF: 3, REQUANTIZED: 3, SINGLE: 64}
# Multiplies the drift seen when every store rounds toward zero, since that drift is only a mean.
DRIFT_MARGIN = 2
# A channel whose spread rests on n samples may be raised 1 + BORROWING / n times, toward the
# typical channel's, since a few samples can all be small by chance.
BORROWING = 12
# A flipped decision, as of an ArgMax, does not scale with the noise, so it has trials of its own.
# The largest of a few errors at this gain is about MARGIN standard deviations.
FLIP_GAIN = 6
# A recurrence can blow noise up until it fills the outputs' range, however small it began. An error
# of this share of their size is therefore not scaled back.
CHAOTIC_SHARE = 0.1
HALF_A_STEP = 0.5  # integers that no trial moves must be equal
ANY_LABEL = 2.0**64
# A collapse is a value that rounds to zero. It is rare, so only the thorough trials look for one.
FEWEST_TRIALS_FOR_COLLAPSES = 8
COLLAPSE_MARGIN = 2


def simulate(
    name: str,
    proto: onnx.ModelProto,
    facts: Mapping[str, TensorFacts],
    inputs: Arrays,
    reference: Arrays,
    arithmetic: Arithmetic,
    trials: int,
    weights: Arrays = NO_WEIGHTS,
) -> dict[str, np.ndarray]:
    """Each element's bound. It is infinite where rounding can reach a pole, as of log(0)."""
    graph = NoisyGraph(proto, facts, arithmetic, trials >= FEWEST_TRIALS_FOR_COLLAPSES)
    gain = GAIN[arithmetic]
    controls = [graph.controls(0, 0, truncate=True)]
    controls += [graph.controls(seed, gain) for seed in range(trials)]
    decided = graph.exactness.decided.intersection(reference)
    decided.update(n for n in graph.exactness.quantized & set(reference) if _is_whole(reference[n]))
    if decided:  # in opposite pairs, so that a near tie is pushed both ways
        controls += [graph.controls(n // 2, (-1) ** n * FLIP_GAIN) for n in range(trials + 1)]
    first_collapse = len(controls)
    if graph.fragile:
        controls += [graph.controls(n, min(n, 1), collapse=True) for n in range(trials // 2)]
    drift, squares, flips, collapses = (
        {output: np.zeros(array.shape) for output, array in reference.items()} for _ in range(4)
    )
    results = run_on_cpu(name, graph.proto, ({**inputs, **more} for more in controls), weights)
    for trial, result in enumerate(results):
        for output, noisy in graph.outputs.items():
            error = np.abs(result[noisy].astype(np.float64) - reference[output])
            if trial >= first_collapse:
                error = np.where(np.isfinite(error), error, np.inf)
                collapses[output] = np.maximum(collapses[output], error)
                continue
            error = np.nan_to_num(error, nan=0, posinf=0)  # one that overflows excuses nothing
            if trial == 0:
                drift[output] = error
            elif trial <= trials:
                squares[output] += error**2
            elif output in decided:
                flips[output] = np.maximum(flips[output], error)
    bounds, labels = {}, label_outputs(proto, reference)
    for output, expected in reference.items():
        if _is_whole(expected):
            bound = np.maximum(flips[output], collapses[output]) + HALF_A_STEP
        else:
            spread = _steadied(squares[output] / trials, trials)
            if output in graph.exactness.recurring:
                chaotic = spread > CHAOTIC_SHARE * np.sqrt(
                    np.mean(np.square(expected, dtype=float))
                )
                spread = np.where(chaotic, gain * spread, spread)
            bound = (
                MARGIN / gain * spread
                + DRIFT_MARGIN * drift[output]
                + flips[output]
                + arithmetic.unit * np.abs(expected, dtype=np.float64)
                + (arithmetic.smallest or np.finfo(np.float32).smallest_normal)
            )
            bound = np.maximum(bound, COLLAPSE_MARGIN * collapses[output])
        if output in labels:
            flipped = np.maximum(flips[output], collapses[output]) > HALF_A_STEP
            bound = np.where(flipped, ANY_LABEL, bound)
        bounds[output] = np.asarray(bound)
    return bounds


def _is_whole(array: np.ndarray) -> bool:
    return array.dtype.kind != "f"


def bound_ratios(error: np.ndarray, bound: np.ndarray) -> np.ndarray:
    """Each error over its bound. Only a pole explains one that is not finite."""
    with np.errstate(invalid="ignore", over="ignore"):
        ratios = np.asarray(error / bound)
    if (unknown := np.isnan(ratios)).any():
        ratios[unknown] = np.where(np.isinf(bound), 0, np.inf)[unknown]
    return ratios


def _steadied(variance: np.ndarray, trials: int) -> np.ndarray:
    """The larger of each element's own standard deviation and its channel's.

    Channels may lie along the second axis (1x84x8400) or the last (1x25200x85). Pooling along the
    wrong one mixes small channels with large ones, so the smaller answer is the one to trust.
    """
    if variance.size <= 1:
        return np.sqrt(variance)
    axes = [axis for axis in (1, variance.ndim - 1) if axis < variance.ndim]
    axes = [axis for axis in axes if variance.shape[axis] > 1] or [int(np.argmax(variance.shape))]
    pooled = np.full(variance.shape, np.inf)
    for axis in axes:
        others = tuple(other for other in range(variance.ndim) if other != axis)
        channel = np.sqrt(variance.mean(others, keepdims=True))
        limit = 1 + BORROWING / (trials * variance.size / channel.size)
        pooled = np.minimum(pooled, np.clip(np.median(channel), channel, limit * channel))
    return np.maximum(np.sqrt(variance), pooled)
