"""The action's entry point: one mode a step."""

import contextlib
import json
import os
import signal
import traceback
from collections.abc import Sequence

from perfgate.ci.github import relay
from perfgate.ci.github.api import Api
from perfgate.ci.github.events import PRIVILEGED, Event
from perfgate.ci.github.gate import Gate
from perfgate.ci.github.memory import Memory
from perfgate.ci.github.publishing import Publisher
from perfgate.ci.github.runner import Runner, hand_back
from perfgate.common import documents
from perfgate.common.progress import Progress
from perfgate.common.text import count
from perfgate.errors import PerfgateError
from perfgate.gate.verdict import make_report, pending_report
from perfgate.model.plan import Plan
from perfgate.model.report import Report
from perfgate.model.results import Results
from perfgate.report import terminal

_MODES = ("plan", "report", "check", "comment", "changes")
_HOST_MODES = ("run", "profile")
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
        elif not isinstance(error, PerfgateError | KeyboardInterrupt):
            runner.log(traceback.format_exc())
            message = "This is a bug in perfgate. Please report it with the traceback in the log."
        runner.annotate("error", message, title="perfgate")
        # An error must never read as "nothing to run". A full disk leaves just the log and the exit code.
        with contextlib.suppress(PerfgateError):
            runner.set_outputs(run="true", matrix=_matrix(1), verdict="error")
        with contextlib.suppress(PerfgateError, OSError):
            if action:
                action.withdraw(relay.FILE_NAME)
            if action and not isinstance(error, KeyboardInterrupt):
                action.show_error(message)
        return 2
    finally:
        clones = [folder / ".git" for folder in (runner.project, *runner.project.parents)]
        own = [each for each in clones if each.is_relative_to(runner.workspace)]
        hand_back(runner.workspace, [*own, *([action.folder] if action else [])])


class _Log(Progress):
    def __init__(self, runner: Runner) -> None:
        self._runner = runner

    def warn(self, text: str) -> None:
        self._runner.annotate("warning", text, title="perfgate")


class _Action:
    def __init__(self, runner: Runner) -> None:
        self._runner = runner
        self._mode = runner.input("mode", "plan", _MODES + _HOST_MODES)
        self.folder = runner.workspace / runner.input("folder", "perfgate-out")
        self._issues = runner.input("issues", "false", ("false", "true", "regressions"))
        self._event = Event(runner)
        url = runner.env.get("GITHUB_API_URL") or "https://api.github.com"
        self._api = Api(url, runner.input("token"), runner.repository, runner.input("comment-author"))
        self._publisher = Publisher(runner, self._api)
        self._gate = Gate(runner, self._event, self._api, self._publisher.marker, _Log(runner))

    def perform(self) -> int:
        if self._mode == "comment":
            self._runner.log(relay.post(self.folder, self._event, self._api, self._publisher))
            return 0
        self.withdraw(relay.FILE_NAME, *["plan.json", "results-*.json"] * (self._mode == "plan"))
        self._event.refuse_if_unsafe()
        if self._mode in _HOST_MODES and self._runner.env.get("PERFGATE_CONTAINER"):
            raise PerfgateError(f"`mode: {self._mode}` needs the job's own toolchains. Use the host action.")
        if self._event.is_deletion:
            self._runner.set_outputs(run="false", matrix=_matrix(1), verdict="pass")
            self._runner.log("This push deletes a ref, so there is nothing to check.")
            return 0
        modes = {"plan": self._plan, "run": self._run, "report": self._report, "profile": self._profile}
        return (modes | {"changes": self._changes}).get(self._mode, self._check)()

    def withdraw(self, *patterns: str) -> None:
        """Remove an earlier step's files, which could be taken for this one's if it is cut short."""
        for pattern in patterns if self._mode in ("plan", "run", "report", "check") else ():
            for leftover in self.folder.glob(pattern):
                leftover.unlink()

    def show_error(self, message: str) -> None:
        is_verdict = self._mode in ("plan", "report", "check")
        if is_verdict and self._event.name not in PRIVILEGED:
            self._publisher.status(self._event.status_commit, None)
        self._publisher.show_error(message, self._event.pull if is_verdict else None)

    def _check(self) -> int:
        plan = self._gate.plan(1)
        if reused := self._gate.reused(plan):
            return self._finish(plan, reused, [])
        results = [self._gate.run(plan, None)]
        return self._finish(plan, make_report(plan, results), results)

    def _plan(self) -> int:
        plan = self._gate.plan(self._runner.number("shards", 1, 1, _MOST_SHARDS))
        documents.write(self.folder / "plan.json", documents.encode(plan))
        reused = self._gate.reused(plan)
        if reused or not plan.due:
            self._finish(plan, reused or make_report(plan, []), [])
            return 0  # Failing is left to `report`, which posts the reason.
        self._runner.set_outputs(run="true", matrix=_matrix(plan.shards), verdict="pending")
        self._publish(pending_report(plan), None)
        return 0

    def _run(self) -> int:
        plan = self._read_plan()
        shard = self._runner.number("shard", 0, 0, _MOST_SHARDS - 1) if self._runner.input("shard") else None
        name = f"results-{'all' if shard is None else shard}.json"
        self.withdraw(name)
        results = self._gate.run(plan, shard)
        documents.write(self.folder / name, documents.encode(results))
        self._runner.set_outputs(run="true", matrix=_matrix(plan.shards), verdict="pending")
        self._runner.log(f"Wrote {name}, on {count(len(results.benchmarks), 'benchmark')}.")
        return 0

    def _report(self) -> int:
        plan = self._read_plan()
        results = [documents.read(path, Results) for path in sorted(self.folder.rglob("results-*.json"))]
        problems = [
            f"A job that this one needs ended as '{result}'. Run it again."
            for result in self._runner.input("job-results").split()
            if result not in ("success", "skipped")
        ]
        reused = None if results or problems else self._gate.reused(plan)
        return self._finish(plan, reused or make_report(plan, results, problems), results)

    def _profile(self) -> int:
        profiled = self._gate.profile()
        self._runner.log(terminal.render_profiles(profiled, is_terminal=False))
        for warning in profiled.warnings:
            self._runner.annotate("warning", warning, title="perfgate")
        failed = any(each.error for each in profiled.benchmarks)
        self._runner.set_outputs(run="false", matrix=_matrix(1), verdict="error" if failed else "pass")
        return 2 if failed else 0

    def _changes(self) -> int:
        worked = self._gate.announce(self._issues)
        self._runner.set_outputs(run="false", matrix=_matrix(1), verdict="pass" if worked else "error")
        return 0 if worked else 2

    def _read_plan(self) -> Plan:
        path = self.folder / "plan.json"
        if not path.exists():
            raise PerfgateError(
                f"There is no plan in {self.folder.name}: the plan job failed, or its file did not arrive."
            )
        return self._gate.verify(documents.read(path, Plan))

    def _finish(self, plan: Plan, measured: Report, results: Sequence[Results]) -> int:
        report, remembered = self._gate.conclude(plan, measured, results)
        was_due = not report.reused and bool(report.outcomes - {"skipped"})
        was_due &= self._mode != "plan"
        self._runner.set_outputs(
            run=str(was_due).lower(), matrix=_matrix(plan.shards), verdict=report.verdict
        )
        self._publish(report, remembered)
        if plan.scheduled and self._mode != "plan":
            self._gate.announce(self._issues)
        return report.exit_code

    def _publish(self, report: Report, remembered: Memory | None) -> None:
        pull, commit = self._event.pull, self._event.status_commit
        verdict = relay.Verdict(pull=pull, commit=commit, report=report, memory=remembered)
        with contextlib.suppress(PerfgateError):  # Only the relay needs the file.
            documents.write(self.folder / relay.FILE_NAME, documents.encode(verdict))
        self._publisher.show(report)
        # A slow run of an older commit must not overwrite the verdict on a newer one.
        if pull and self._gate.pull and not self._gate.pull.is_superseded:
            self._publisher.comment(pull, report, remembered)
        self._publisher.status(commit, report)


def _matrix(shards: int) -> str:
    """Never empty, which GitHub takes for an error. The `run` output says whether to use it."""
    return json.dumps({"shard": list(range(max(shards, 1)))})
