"""Chooses, among the inputs that can be generated, one that exercises the model."""

from backend.errors import InputError
from backend.onnx_import import Model
from harness.accuracy import Reference
from harness.accuracy.silence import is_faint, silent_outputs, spread
from harness.models.generated import Inputs, generated_inputs, spare_inputs

ENOUGH_SPREAD = 0.5  # outputs that vary this much would show a wrong result


def seeded_inputs(model: Model) -> tuple[Inputs, Reference]:
    """The usual ones, unless their outputs are nearly constant and others' vary more.

    The choice does not depend on the variants, so that results stay comparable.
    """
    best: tuple[Inputs, Reference] | None = None
    try:
        usual = generated_inputs(model)
        best = usual, Reference(model, usual)
    except InputError as error:
        refusal = error
    if best and not silent_outputs(best[1], best[1].outputs, "mediump"):
        return best
    for inputs in spare_inputs(model):
        try:
            reference = Reference(model, inputs)
        except InputError:  # the model cannot run on these
            continue
        if best is None or sum(_strengths(reference)) > sum(_strengths(best[1])):
            best = inputs, reference
        if all(strength == ENOUGH_SPREAD for strength in _strengths(best[1])):
            break
    if best is None:
        raise refusal
    return best


def _strengths(reference: Reference) -> list[float]:
    outputs = (reference.outputs[name] for name in reference.computed)
    return [0 if is_faint(output) else min(spread(output), ENOUGH_SPREAD) for output in outputs]
