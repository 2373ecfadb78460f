"""What the labels and the comment of a pull request mean for a run."""

from collections.abc import Iterable

import msgspec

from perfgate import __version__
from perfgate.ci.github import memory
from perfgate.ci.github.api import Api, ApiError
from perfgate.ci.github.events import Event
from perfgate.ci.github.memory import Memory
from perfgate.ci.github.runner import Runner
from perfgate.ci.provider import Conclusion
from perfgate.common.documents import digest, encode
from perfgate.gate.acceptance import acceptance_of
from perfgate.model.config import Setup
from perfgate.model.plan import Plan
from perfgate.model.report import Acceptance, Report

_CHANGES_NO_CODE = ("labeled", "unlabeled", "edited", "ready_for_review")


def reuse_key(plan: Plan) -> str:
    # As a later job would read it from the plan's file, where 1 has become 1.0.
    setup = msgspec.json.decode(encode(plan.setup), type=Setup)
    return digest([__version__, plan.base.tree, plan.head.tree, setup])


def accept_label(runner: Runner) -> str:
    return runner.input("accept-label", "perfgate:accept")


class PullState:
    """The pull request of a `pull_request` event, as the API shows it now."""

    def __init__(self, api: Api, event: Event, runner: Runner, marker: str) -> None:
        assert event.pull
        self._event = event
        self._runner = runner
        self.read_error: str | None = None
        self.is_superseded = False
        self.memory: Memory | None = None
        labels: list[str] = []
        try:
            pull = api.pull(event.pull)
            self.memory = memory.from_comment(api.read_comment(event.pull, marker))
            labels, self.is_superseded = pull.labels, pull.head != event.status_commit
        except ApiError as error:
            self.read_error = f"The pull request's labels could not be read ({error}), so none applies."
        self._has_accept_label = _among(accept_label(runner), labels)
        self.wants_full_run = _among(runner.input("full-label", "perfgate:full"), labels)

    def reusable(self, plan: Plan) -> Report | None:
        """The last report, if this event changed no code. A re-run is a request to measure again."""
        is_first_attempt = self._runner.env.get("GITHUB_RUN_ATTEMPT", "1") == "1"
        if not (self.memory and self._event.get("action") in _CHANGES_NO_CODE and is_first_attempt):
            return None
        is_same = self.memory.key == reuse_key(plan) and (self.memory.full or not plan.full)
        return self.memory.report if is_same else None

    def acceptance(self, current: Report) -> Acceptance | None:
        """The slowdown that the label stands for: the one on show when it was set."""
        if not self._has_accept_label:
            return None
        action, remembered = self._event.get("action"), self.memory or Memory()
        label = self._event.get("label", "name") or ""
        is_being_set = action == "labeled" and _among(accept_label(self._runner), [label])
        if remembered.acceptance and not (is_being_set and not self.is_superseded):
            return remembered.acceptance
        by = self._event.get("sender", "login") if is_being_set else None
        seen = acceptance_of(remembered.report, self._event.pull, by)
        if not seen.slowdowns and (is_being_set or action == "opened"):
            # Nothing was on show yet, and this run measures the very commit that was labelled.
            return acceptance_of(current, self._event.pull, by)
        return seen

    def memory_of(self, conclusion: Conclusion) -> Memory | None:
        """What the comment should remember next. None if it could not be read, and so must stay."""
        if self.read_error:
            return None
        plan, measured = conclusion.plan, conclusion.measured
        is_whole = "error" not in measured.outcomes and not measured.problems
        return Memory(
            key=reuse_key(plan) if is_whole else "",
            full=self.memory.full if measured.reused and self.memory else plan.full,
            report=measured,
            acceptance=next(iter(conclusion.acceptances), None),
        )


def acceptances_of(api: Api, numbers: Iterable[int], label: str, marker: str) -> list[Acceptance]:
    """What was accepted on pull requests that are queued or merged."""
    labelled = [number for number in numbers if _among(label, api.pull(number).labels)]
    memories = [memory.from_comment(api.read_comment(number, marker)) for number in labelled]
    return [
        each.acceptance or acceptance_of(each.report, number, None)
        for number, each in zip(labelled, memories, strict=True)
        if each
    ]


def _among(label: str, labels: list[str]) -> bool:
    return label.casefold() in map(str.casefold, labels)
