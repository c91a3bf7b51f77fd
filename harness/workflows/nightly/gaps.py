"""The results of a night that could not be judged. They keep it from passing."""

from collections.abc import Iterator, Sequence

from reports.history.series import Series
from reports.history.standing import Standing
from reports.store import Run

_MEASURED = ("model_hash", "shader_source_hash", "runtime_hash", "runtime_files_hash")


def not_judged(run: Run, standings: Sequence[Standing], own: Sequence[Standing]) -> Iterator[str]:
    """`own` are the standings whose latest night is `run`."""
    for (model, device, _), rows in run.results.groupby(
        ["model", "device", "serial"], dropna=False
    ):
        if (rows["status"] == "unsupported").all():
            yield f"Nothing ran of {model} on {device}: every variant is unsupported."
        # An outside program may give no outputs at all, and that is no error.
        silent = rows[(rows["status"] == "unchecked") & (rows["runtime"] == "builtin")]
        for reason in silent["reason"][:1]:
            yield f"The outputs of {model} on {device} could not be judged: {reason}"
    if not own or len(own) < sum(run.id in one.series["run"] for one in standings):
        yield "The night could not be judged: its run is unreadable, or later rows came in."
    if warm := sum(one.unjudged is not None for one in own):
        yield f"The times of {warm} series could not be judged, since the phone was throttled."
    for one in own:
        if _shared_by_two_suites(one.series):
            yield (
                f"{one.series.subject} could not be judged: another suite of this name last "
                "measured other files under that model's name. Give each its own models.name."
            )


def _shared_by_two_suites(series: Series) -> bool:
    """Whether two suites of one name write it. One that has only moved measures the same files."""

    def differs(column: str) -> bool:
        return len(set(series[column][-2:]) - {""}) > 1

    return differs("suite_id") and not differs("suite") and any(map(differs, _MEASURED))
