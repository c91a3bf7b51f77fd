"""A diagnosis in a few sentences, for the terminal and the files that it writes."""

from harness.layers.patterns import ROUNDING
from harness.workflows.diagnose.investigation import Diagnosis
from harness.workflows.diagnose.tester import DEFAULT_REPEATS

CAUSES = {
    "driver": "The precision does not explain this: it is a fault of the driver or the kernel.",
    "precision": "This is a limit of the model's precision, not a fault of the driver.",
}
BISECTED = "Exposing tensors hides the fault, so it was found by bisecting the plan."
MASKED = "On this input the outputs stay within their bounds, which hides the fault."


def finding(found: Diagnosis) -> str:
    if culprit := found.culprit:
        stage, pattern = culprit.stage, culprit.pattern
        lead = "Rounding adds up at" if pattern.name == ROUNDING else "First bad layer"
        said = (
            f"{lead}: {', '.join(stage.names)} ({stage.kernel} kernel).",
            f"Pattern: {pattern.name}; {pattern.detail}.",
            culprit.note,
            BISECTED * culprit.bisected,
            MASKED * found.masked,
            CAUSES[culprit.cause],
        )
        return " ".join(filter(None, said))
    status, reason = found.worst.accuracy.status, found.worst.accuracy.reason.rstrip(".")
    if found.problems and not found.readings:
        return f"The result is {status}, but its layers were not read."
    if status == "unchecked":
        return f"No layer was found wrong, but the outputs were not checked: {reason}."
    if status == "ok":
        fewest = min(len(one.trial.wall_ms) for one in found.attempts)
        rare = f" A rare fault could hide in so few runs ({fewest}): --repeats adds more."
        fine = "Nothing is wrong: every result is within what its precision explains."
        return fine + rare * (fewest < DEFAULT_REPEATS)
    return (
        f"The result is {status}, but no layer was found to blame: {reason}. "
        "If the fault is rare, raise --repeats or --loads."
    )
