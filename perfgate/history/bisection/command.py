"""What `perfgate bisect` does: find the range and the series, search, and label the event."""

from pathlib import Path

from perfgate.common.progress import Progress
from perfgate.errors import PerfgateError
from perfgate.history.bisection import search
from perfgate.history.events import named
from perfgate.history.loading import load_history, open_project
from perfgate.history.triage import labels
from perfgate.history.triage.commands import findings_of
from perfgate.model.bisection import Bisection


def bisect_and_label(
    what: str,
    only: str | None,
    metric: str | None,
    branch: str | None,
    config: Path | None,
    progress: Progress,
) -> Bisection:
    """`what` is an event, or a range A..B."""
    repo, _ = open_project(config)
    history = load_history(None, config, branch)
    start, dots, end = what.partition("..")
    if dots:
        if not start or end.startswith("."):
            raise PerfgateError(f"'{what}' is not a range. Write A..B, such as HEAD~20..HEAD.")
        expected, span, series = None, (start, end or "HEAD"), (only or "*", metric)
    else:
        expected = findings_of(history.event(what), only, metric)[0]
        if not named(expected.end):
            raise PerfgateError(f"The event {what} names no commits. Give the range yourself: A..B.")
        span, series = (str(expected.start), str(expected.end)), (expected.benchmark, expected.metric)
    found = search.bisect(repo, config, progress, span, series, expected)
    labels.label_bisected(repo, history, found, expected)
    return found
