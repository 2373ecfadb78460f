"""Showing a verdict on GitHub. Nothing that goes wrong here changes it."""

import contextlib
from collections.abc import Iterator

from perfgate.ci.github import memory
from perfgate.ci.github.api import Api, ApiError
from perfgate.ci.github.memory import COMMENT_BYTES, Memory
from perfgate.ci.github.runner import SUMMARY_BYTES, Runner
from perfgate.model.report import Report
from perfgate.report import assertions, escaping, markdown, terminal, wording
from perfgate.report.links import NO_LINKS, Links, page_in, with_page

_ANNOTATIONS_OF_A_LEVEL = 10
_LEFT_FOR_EVENTS = 50_000
_STATES = {0: "success", 1: "failure", 2: "error"}


class Publisher:
    def __init__(self, runner: Runner, api: Api) -> None:
        self._runner = runner
        self._api = api
        self.marker = memory.marker(runner.input("name", "gate"))
        self._when = runner.input("comment", "auto", ("auto", "always", "never"))

    def show(self, report: Report, links: Links = NO_LINKS) -> None:
        """The log, the summary and the annotations, none of which needs a token."""
        self._runner.log(terminal.render_report(report, is_terminal=False, links=links))
        if self._runner.input("summary", "true", ("true", "false")) == "false":
            return
        self._runner.add_summary(markdown.render(report, SUMMARY_BYTES - _LEFT_FOR_EVENTS, links))
        shown = {"error": 0, "warning": 0}
        for level, message, properties in _annotations(report):
            shown[level] += 1
            if shown[level] <= _ANNOTATIONS_OF_A_LEVEL:
                self._runner.annotate(level, message, title="perfgate", **properties)

    def comment(
        self, pull: int, report: Report, remembered: Memory | None, links: Links = NO_LINKS, page: str = ""
    ) -> None:
        """Without a new memory, the comment keeps the one that it has. Reused numbers keep their page."""
        has_news = report.verdict != "pass" or report.notices or report.outcomes - {"skipped"}

        def compose(present: str | None) -> str | None:
            if present is None and not (has_news or self._when == "always"):
                return None
            start = self._start(remembered or memory.from_comment(present))
            text = start + markdown.render(report, COMMENT_BYTES - len(start), links)
            address = page or (page_in(present or "") if report.reused else "")
            return with_page(text, address) if address else text

        if self._when != "never":
            with self._warning_on_failure("comment", "pull-requests"):
                self._api.write_comment(pull, self.marker, compose)

    def link_page(self, pull: int, address: str) -> None:
        if self._when != "never":
            with self._warning_on_failure("link to the page", "pull-requests"):
                self._api.write_comment(
                    pull, self.marker, lambda present: present and with_page(present, address)
                )

    def show_error(self, message: str, pull: int | None) -> None:
        text = f"### 🛑 perfgate error: the check could not run\n\n{escaping.block(message[:4000])}\n"
        if pull and self._when != "never":
            with self._warning_on_failure("comment", "pull-requests"):
                self._api.write_comment(
                    pull, self.marker, lambda present: self._start(memory.from_comment(present)) + text
                )
        self._runner.add_summary(text)

    def status(self, commit: str, report: Report | None) -> None:
        if context := self._runner.input("status"):
            state = (
                "pending"
                if report and report.verdict == "pending"
                else _STATES[report.exit_code if report else 2]
            )
            description = wording.headline(report) if report else "error: the check could not run"
            with self._warning_on_failure("commit status", "statuses"):
                self._api.set_status(commit, context, state, description, self._runner.run_url)

    def _start(self, remembered: Memory | None) -> str:
        return f"{self.marker}\n{memory.hidden_line(remembered) if remembered else ''}\n"

    @contextlib.contextmanager
    def _warning_on_failure(self, what: str, scope: str) -> Iterator[None]:
        try:
            yield
        except ApiError as error:
            message = f"The {what} was not posted ({error}). The verdict is in the job summary."
            if error.is_forbidden:
                why = f"Forks get a read-only token; other runs need `{scope}: write`."
                self._runner.annotate("notice", f"{message} {why}")
            else:
                self._runner.annotate("warning", message)


def _annotations(report: Report) -> Iterator[tuple[str, str, dict[str, object]]]:
    """Worst first, and each line once."""
    yield from (("error", problem, {}) for problem in report.problems)
    for each in report.assertions:
        if each.outcome in ("fails", "error", "undecided"):
            yield "warning" if each.outcome == "undecided" else "error", "\n".join(assertions.lines(each)), {}
    places = set()
    for row in report.benchmarks:
        level = "error" if row.gates and row.outcome != "inconclusive" else "warning"
        if row.outcome == "regressed":
            changes = ", ".join(
                f"{name} {wording.change(each)}" for name, each in wording.leading_metrics(row)
            )
            message = f"{row.name} {wording.outcome(row)}: {changes}"
            for suspect in row.suspects[:2]:
                if suspect.place not in places:
                    places.add(suspect.place)
                    yield level, message, {"file": suspect.place.path, "line": suspect.place.line}
            if not row.suspects:
                yield level, message, {}
        elif row.outcome in ("error", "inconclusive"):
            yield level, f"{row.name} {wording.outcome(row)}: {'; '.join(wording.remarks(row))}", {}
    yield from (("warning", warning, {}) for warning in report.warnings)
