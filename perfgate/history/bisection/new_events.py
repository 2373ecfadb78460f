"""Bisects the events that nobody has judged yet, most urgent first, for as long as a budget lasts."""

import time
from collections.abc import Callable, Iterator
from pathlib import Path

from perfgate.common.progress import Progress
from perfgate.errors import PerfgateError
from perfgate.git import Repository
from perfgate.history.analysis import History
from perfgate.history.bisection import search
from perfgate.history.events import named
from perfgate.history.triage import labels
from perfgate.model.bisection import Bisection
from perfgate.model.triage import Event

OUT_OF_TIME = "the budget ran out, so a later run goes on"


class _OutOfTime(Exception):
    pass


class _Deadline(Progress):
    """Every step of a measurement is announced, so that is where the budget ends it."""

    def __init__(self, progress: Progress, seconds: float) -> None:
        self._progress, self._end = progress, time.monotonic() + seconds

    def step(self, text: str, done: int = 0, total: int = 0) -> None:
        if time.monotonic() > self._end:
            raise _OutOfTime
        self._progress.step(text, done, total)

    def warn(self, text: str) -> None:
        self._progress.warn(text)


def bisect_new(
    repo: Repository,
    history: History,
    is_new: Callable[[Event], bool],
    config: Path | None,
    seconds: float,
    progress: Progress,
) -> Iterator[tuple[Event, Bisection | str]]:
    """Each event with its result, or with why it has none. The labels go into this clone's store."""
    deadline = _Deadline(progress, seconds)
    for event in [each for each in history.events if is_new(each) and each.label is None]:
        finding = event.findings[0]
        if not (named(finding.start) and named(finding.end)):
            continue
        span, series = (str(finding.start), str(finding.end)), (finding.benchmark, finding.metric)
        try:
            found = search.bisect(repo, config, deadline, span, series, finding)
            labels.label_bisected(repo, history, found, finding)
        except _OutOfTime:
            yield event, OUT_OF_TIME
        except PerfgateError as error:
            yield event, str(error)
        else:
            yield event, found
