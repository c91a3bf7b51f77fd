"""Plain measures of how far one output is from its reference."""

import math

import numpy as np


def max_rel_error(output: np.ndarray, reference: np.ndarray) -> float:
    error, scale = np.abs(output - reference).max(), np.abs(reference).max()
    if error == 0:
        return 0.0
    return float(error / scale) if scale else math.inf


def snr_db(output: np.ndarray, reference: np.ndarray) -> float:
    signal, noise = np.square(reference).sum(), np.square(output - reference).sum()
    if noise == 0:
        return math.inf
    return 10 * math.log10(signal / noise) if signal else -math.inf


def cosine(output: np.ndarray, reference: np.ndarray) -> float:
    lengths = math.sqrt(np.square(output).sum() * np.square(reference).sum())
    if lengths == 0:
        return float(np.array_equal(output, reference))
    return float(np.clip((output * reference).sum() / lengths, -1, 1))


def top1_agreement(output: np.ndarray, reference: np.ndarray) -> float:
    """The share of rows, or of an NCHW output's pixels, whose largest class is the reference's.

    It is NaN where there is no choice of class.
    """
    axis = 1 if reference.ndim >= 4 else -1
    if reference.ndim == 0 or reference.shape[axis] == 1:
        return math.nan
    chosen = np.take_along_axis(reference, output.argmax(axis, keepdims=True), axis)
    return float(np.mean(chosen == reference.max(axis, keepdims=True)))
