"""The action's entry point: one mode a step."""

import contextlib
import os
import signal
import traceback
from functools import partial

from perfgate.ci.dependencies import InstallFailed
from perfgate.ci.github import relay
from perfgate.ci.github.api import Api
from perfgate.ci.github.events import PRIVILEGED, Event
from perfgate.ci.github.provider import PAGE_NAME, GitHub
from perfgate.ci.github.publishing import Publisher
from perfgate.ci.github.runner import Runner, hand_back
from perfgate.ci.job import Job
from perfgate.common import documents
from perfgate.common.progress import Progress
from perfgate.common.progress_log import ProgressLog
from perfgate.common.quantities import seconds
from perfgate.common.text import count
from perfgate.errors import PerfgateError
from perfgate.model.plan import Plan
from perfgate.model.report import Report
from perfgate.model.results import Results
from perfgate.report import terminal
from perfgate.report.escaping import one_line

_HOST_MODES = ("run", "profile", "bisect")
_MOST_SHARDS = 256


def main() -> int:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    runner, action = Runner(dict(os.environ)), None
    try:
        action = _Action(runner)
        return action.perform()
    except (Exception, KeyboardInterrupt) as error:
        message = "The job was cancelled." if isinstance(error, KeyboardInterrupt) else str(error)
        if isinstance(error, OSError):
            message = f"{error}. Check that the runner's disk has room, and the permissions."
        elif not isinstance(error, PerfgateError | InstallFailed | KeyboardInterrupt):
            runner.log(traceback.format_exc())
            message = "This is a bug in perfgate. Please report it with the traceback in the log."
        runner.annotate("error", message, title="perfgate")
        # An error must never read as "nothing to run". A full disk leaves just the log and the exit code.
        with contextlib.suppress(PerfgateError):
            runner.set_outputs("error", run=True)
        with contextlib.suppress(PerfgateError, OSError):
            if action:
                action.withdraw(relay.FILE_NAME, PAGE_NAME)
            if action and not isinstance(error, KeyboardInterrupt):
                action.show_error(message)
        return 2
    finally:
        clones = [folder / ".git" for folder in (runner.project, *runner.project.parents)]
        own = [each for each in clones if each.is_relative_to(runner.workspace)]
        hand_back(runner.workspace, [*own, runner.folder] if action else own)


def _logging_progress(runner: Runner) -> contextlib.AbstractContextManager[Progress]:
    warn = partial(runner.annotate, "warning", title="perfgate")
    return ProgressLog(lambda line: runner.log(one_line(line, 300)), warn).running()


class _Action:
    def __init__(self, runner: Runner) -> None:
        self._runner = runner
        self._mode = runner.mode
        self._folder = runner.folder
        self._issues = runner.input("issues", "false", ("false", "true", "regressions"))
        self._bisect_budget = _duration(runner.input("bisect-budget", "20m"))
        self._event = Event(runner)
        url = runner.env.get("GITHUB_API_URL") or "https://api.github.com"
        self._api = Api(url, runner.input("token"), runner.repository, runner.input("comment-author"))
        self._publisher = Publisher(runner, self._api)
        self._github = GitHub(runner, self._event, self._api, self._publisher)
        self._job = Job(self._github)

    def perform(self) -> int:
        if self._mode == "comment":
            self._runner.log(relay.post(self._runner, self._event, self._api, self._publisher))
            return 0
        if self._mode == "link":
            self._runner.log(self._github.link_page(self._runner.input("page-url")))
            return 0
        self.withdraw(relay.FILE_NAME, PAGE_NAME)
        if self._mode == "plan":
            self.withdraw("plan.json", "results-*.json")
        self._event.refuse_if_unsafe()
        if self._mode in _HOST_MODES and self._runner.env.get("PERFGATE_CONTAINER"):
            raise PerfgateError(f"`mode: {self._mode}` needs the job's own toolchains. Use the host action.")
        if self._event.is_deletion or self._event.get("pull_request", "merged"):
            self._runner.set_outputs("pass", run=False)
            why = (
                "This push deletes a ref" if self._event.is_deletion else "This pull request has been merged"
            )
            self._runner.log(f"{why}, so there is nothing to check.")
            return 0
        modes = {
            "check": self._check,
            "plan": self._plan,
            "run": self._run,
            "report": self._report,
            "profile": self._profile,
            "changes": self._changes,
            "bisect": self._changes,
        }
        return modes[self._mode]()

    def withdraw(self, *patterns: str) -> None:
        """Remove an earlier step's files, which could be taken for this one's if it is cut short."""
        if self._mode not in ("plan", "run", "report", "check"):
            return
        for pattern in patterns:
            for leftover in self._folder.glob(pattern):
                leftover.unlink()

    def show_error(self, message: str) -> None:
        is_verdict = self._mode in ("plan", "report", "check")
        if is_verdict and self._event.name not in PRIVILEGED:
            self._publisher.status(self._event.status_commit, None)
        self._publisher.show_error(message, self._event.pull if is_verdict else None)

    def _check(self) -> int:
        return self._finish(self._job.check(_logging_progress(self._runner)))

    def _plan(self) -> int:
        plan = self._job.plan(self._runner.number("shards", 1, 1, _MOST_SHARDS)).plan
        documents.write(self._folder / "plan.json", documents.encode(plan))
        if plan.due and not self._job.earlier_report(plan):
            self._github.publish_pending(plan)
        else:
            self._job.conclude(plan, [], records=False)
        return 0  # Recording and failing are left to `report`.

    def _run(self) -> int:
        plan = self._read_plan()
        shard = self._runner.number("shard", 0, 0, _MOST_SHARDS - 1) if self._runner.input("shard") else None
        name = f"results-{'all' if shard is None else shard}.json"
        self.withdraw(name)
        with _logging_progress(self._runner) as progress:
            results = self._job.run(self._job.resume(plan), progress, shard)
        documents.write(self._folder / name, documents.encode(results))
        self._runner.set_outputs("pending", run=True, shards=plan.shards)
        self._runner.log(f"Wrote {name}, on {count(len(results.benchmarks), 'benchmark')}.")
        return 0

    def _report(self) -> int:
        plan = self._read_plan()
        results = [documents.read(path, Results) for path in sorted(self._folder.rglob("results-*.json"))]
        problems = [
            f"A job that this one needs ended as '{result}'. Run it again."
            for result in self._runner.input("job-results").split()
            if result not in ("success", "skipped")
        ]
        return self._finish(self._job.conclude(plan, results, problems))

    def _profile(self) -> int:
        with _logging_progress(self._runner) as progress:
            profiled = self._job.profile(progress)
        self._runner.log(terminal.render_profiles(profiled, is_terminal=False))
        for warning in profiled.warnings:
            self._runner.annotate("warning", warning, title="perfgate")
        failed = any(each.error for each in profiled.benchmarks)
        self._runner.set_outputs("error" if failed else "pass", run=False)
        return 2 if failed else 0

    def _changes(self) -> int:
        worked = self._announce()
        self._runner.set_outputs("pass" if worked else "error", run=False)
        return 0 if worked else 2

    def _read_plan(self) -> Plan:
        path = self._folder / "plan.json"
        if not path.exists():
            raise PerfgateError(
                f"There is no plan in {self._folder.name}: the plan job failed, or its file did not arrive."
            )
        plan = documents.read(path, Plan)
        self._job.verify(plan)
        return plan

    def _finish(self, report: Report) -> int:
        if report.scheduled:
            self._announce()
        return report.exit_code

    def _announce(self) -> bool:
        """Report the history's new events. Returns whether that worked."""
        from perfgate.ci.github.announcing import Announcer

        if not self._github.is_trusted:
            raise PerfgateError(
                f"`mode: {self._mode}` writes to the store, so it runs only on the default branch."
            )
        head = self._github.head()
        config = self._github.setup(head, head).head
        announcer = Announcer(self._runner, self._api, self._github.remote, config)
        # Only a step that has the project's environment can measure.
        can_measure = self._mode in ("check", "bisect") and not self._runner.env.get("PERFGATE_CONTAINER")
        with _logging_progress(self._runner) as progress:
            budget = self._bisect_budget if can_measure else 0
            return announcer.announce(head.commit, self._issues, budget, progress)


def _duration(given: str) -> float:
    try:
        return 0 if given == "0" else seconds(given)
    except PerfgateError:
        raise PerfgateError(
            f"The input 'bisect-budget' must be a duration such as 20m, or 0, not '{given}'."
        ) from None
