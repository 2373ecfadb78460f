"""Reporting the history's new events: once in a summary and, if asked, in one issue each."""

import contextlib
import time
import uuid

from msgspec.structs import replace

from perfgate.ci.github.api import Api, ApiError
from perfgate.ci.github.runner import Runner
from perfgate.common import documents
from perfgate.common.progress import Progress
from perfgate.errors import PerfgateError
from perfgate.git.remote import Remote
from perfgate.history import analysis, events, exchange, wording
from perfgate.history.analysis import History
from perfgate.history.bisection.new_events import OUT_OF_TIME, bisect_new
from perfgate.history.events import Remarks
from perfgate.model.config import Config
from perfgate.model.triage import Event, Notice, NoticeKind
from perfgate.report import escaping
from perfgate.store import sharing
from perfgate.store.history import NOTICES, HistoryStore
from perfgate.store.refs import Edits, Folder

_ISSUES_IN_A_RUN = 10
_CLAIM_SECONDS = 3600
"""After this long, the run that claimed an event and filed nothing is taken to have died."""
_COMMITS_FETCHED = 2000


class Announcer:
    def __init__(self, runner: Runner, api: Api, remote: Remote, config: Config) -> None:
        self._runner, self._api, self._remote, self._config = runner, api, remote, config
        self._store = HistoryStore(remote.repo, config.store)
        self._site = f"{runner.server}/{runner.repository}"
        self._run = uuid.uuid4().hex

    def announce(self, head: str, wanted: str, bisect_seconds: float, progress: Progress) -> bool:
        """Returns whether the history could be read and written. A failure is shown, and never raised."""
        try:
            sharing.pull(self._remote, self._store.ref)
            self._remote.deepen(head, _COMMITS_FETCHED)
            stored = analysis.from_store(self._remote.repo, self._config, head)
            if bisect_seconds and self._bisect(stored, bisect_seconds, progress):
                stored = analysis.from_store(self._remote.repo, self._config, head)
            self._report_new(stored, wanted)
        except PerfgateError as error:
            self._runner.annotate("warning", f"New events were not reported. {error}", title="perfgate")
            self._runner.add_summary(
                f"\n### perfgate history: not reported\n\n{escaping.block(str(error))}\n"
            )
            return False
        return True

    def _bisect(self, stored: History, seconds: float, progress: Progress) -> bool:
        """Each event is tried once, unless the budget ends first. Returns whether any was."""
        notices, repo = Remarks(stored.notices, stored.places, stored.rename), self._remote.repo
        named = self._runner.input("config")

        def is_new(event: Event) -> bool:
            return not event.issue and all(
                each.kind != "bisected" for each in stored.notices_on(event, notices)
            )

        tried, lines = [], []
        for event, found in bisect_new(
            repo, stored, is_new, repo.root / named if named else None, seconds, progress
        ):
            said = found if isinstance(found, str) else found.conclusion
            lines.append(f"Event {event.id}, {event.findings[0].benchmark}: {said}")
            if found != OUT_OF_TIME:
                tried.append(event)
        if lines:
            self._runner.log("\n".join(lines))
            self._runner.add_summary(
                f"\n### perfgate bisect\n\n{escaping.block(chr(10).join(lines)[:20_000])}\n"
            )
        if tried:
            self._store.add(self._notice("bisected", *tried), "Note bisected events")
            exchange.push(repo, self._config, "origin", with_runs=False)
        return bool(tried)

    def _pull_requests(self, event: Event) -> list[int]:
        """Those that brought in the one commit behind an event."""
        commit = event.culprit or (event.end if event.commits == 1 else None)
        with contextlib.suppress(ApiError):
            return self._api.merged_pulls(commit) if commit else []
        return []

    def _report_new(self, stored: History, wanted: str) -> None:
        notices = Remarks(stored.notices, stored.places, stored.rename)
        open_events = [event for event in stored.events if event.label not in ("noise", "accepted")]
        new = [
            event
            for event in stored.events
            if event.label != "noise" and all(n.kind != "summary" for n in stored.notices_on(event, notices))
        ]
        unfiled = [
            event
            for event in open_events
            if not event.issue and (wanted == "true" or (wanted == "regressions" and _has_regression(event)))
        ]
        self._file_issues(stored, unfiled)
        self._runner.add_summary(wording.summary(new, self._site))
        self._runner.log(
            "\n".join(f"New event {e.id}: {wording.headline(e)}" for e in new) or "No new event."
        )
        if new:
            told = [self._notice("summary", *new)]
            sharing.push(self._remote, self._store.ref, self._store.adding(*told), "Note reported events")

    def _file_issues(self, stored: History, unfiled: list[Event]) -> None:
        claimed = self._claim(stored, unfiled[:_ISSUES_IN_A_RUN]) if unfiled else []
        try:
            for event in claimed:
                text = wording.issue(event, self._site, self._pull_requests(event))
                event.issue = self._api.file_issue(_marker(event), *text)
        except ApiError as error:
            why = " The job needs `issues: write`." if error.is_forbidden else ""
            self._runner.annotate(
                "warning", f"An issue was not filed ({error}); the next run tries again.{why}"
            )
        finally:
            if claimed:
                ends = [
                    replace(self._notice("issue" if e.issue else "release", e), issue=e.issue)
                    for e in claimed
                ]
                sharing.push(self._remote, self._store.ref, self._store.adding(*ends), "Note filed issues")
        if waiting := len(unfiled[_ISSUES_IN_A_RUN:]):
            self._runner.annotate("notice", f"{waiting:,} more events get their issues in later runs.")

    def _claim(self, stored: History, unfiled: list[Event]) -> list[Event]:
        """Those that no other run has filed, or is filing. The push decides between runs that race."""
        claimed: list[Event] = []

        def change(folder: Folder) -> Edits:
            latest = self._store.open(folder).read(NOTICES, Notice)
            notices = Remarks(latest, stored.places, stored.rename)
            claimed[:] = [e for e in unfiled if not self._is_taken(stored.notices_on(e, notices))]
            return self._store.adding(*(self._notice("claim", event) for event in claimed))(folder)

        sharing.push(self._remote, self._store.ref, change, "Claim events")
        return claimed

    def _is_taken(self, notices: list[Notice]) -> bool:
        """Whether the event has an issue, or a live claim by another run."""
        ended = {self._run} | {each.run for each in notices if each.kind == "release"}
        return any(
            each.kind == "issue"
            or (each.kind == "claim" and each.run not in ended and time.time() - each.when < _CLAIM_SECONDS)
            for each in notices
        )

    def _notice(self, kind: NoticeKind, *about: Event) -> Notice:
        marks = [events.mark(finding) for event in about for finding in event.findings]
        return Notice(when=time.time(), kind=kind, run=self._run, marks=marks)


def _has_regression(event: Event) -> bool:
    return any(each.direction == "regressed" for each in event.findings)


def _marker(event: Event) -> str:
    return f"<!-- perfgate-event {documents.digest(event.commit)} -->"
