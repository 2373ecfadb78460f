"""GitHub Actions as a provider: the event names the revisions, and labels accept slowdowns."""

import contextlib
from functools import cached_property
from pathlib import Path

from msgspec.structs import replace

from perfgate.ci.github import pulls, relay
from perfgate.ci.github.api import Api, ApiError
from perfgate.ci.github.events import Event
from perfgate.ci.github.memory import Memory
from perfgate.ci.github.publishing import Publisher
from perfgate.ci.github.runner import Runner
from perfgate.ci.provider import AcceptanceUnknown, Conclusion, Provider, Scope
from perfgate.common import documents
from perfgate.config import sources
from perfgate.errors import PerfgateError
from perfgate.gate.acceptance import acceptance_of
from perfgate.gate.verdict import pending_report
from perfgate.git import Repository, revisions
from perfgate.git.remote import Remote, parents
from perfgate.model.config import Setup
from perfgate.model.plan import Plan, Revision
from perfgate.model.report import Acceptance, Report
from perfgate.report.links import NO_LINKS, Links, comparison

PAGE_NAME = "perfgate.html"
_MERGES_SEARCHED = 20


class GitHub(Provider):
    push_permission = "`contents: write`"

    def __init__(self, runner: Runner, event: Event, api: Api, publisher: Publisher) -> None:
        self._runner = runner
        self._event = event
        self._api = api
        self._publisher = publisher
        self.run_id = " ".join(runner.env.get(f"GITHUB_{key}", "") for key in ("REPOSITORY", "RUN_ID", "SHA"))

    @property
    def repo(self) -> Repository:
        return self.remote.repo

    @cached_property
    def remote(self) -> Remote:
        project = self._runner.project
        if not project.is_dir() or not any((each / ".git").exists() for each in (project, *project.parents)):
            raise PerfgateError(
                f"There is no clone at {project}. Run actions/checkout first, with git installed, "
                "and if you give it a `path`, give perfgate the same as `working-directory`."
            )
        repo = Repository.find(project, self._runner.git_environment())
        if (repo.ask("config", "remote.origin.url") or "").startswith(("ssh://", "git@", "org-")):
            repo = Repository.find(project, self._runner.git_environment(uses_ssh=True))
        # Nothing else fetches into a job's clone, so this lock can only be an earlier step's.
        repo.remove_stale_lock("shallow")
        return Remote(repo)

    @cached_property
    def is_trusted(self) -> bool:
        return self._event.is_trusted(self.remote)

    @property
    def compares_with_baseline(self) -> bool:
        return self._event.is_full_run and self.is_trusted

    @property
    def scope(self) -> Scope:
        if self.compares_with_baseline and not self._runner.input("base"):
            return "scheduled"
        return "all" if self._event.is_full_run or (self._pull and self._pull.wants_full_run) else "affected"

    def head(self) -> Revision:
        return revisions.resolve(self.repo, self._event.head(self.remote))

    def revisions(self, baseline: str | None) -> tuple[Revision, Revision]:
        base, head = self._event.commits(self.remote, baseline)
        return revisions.resolve(self.repo, self._named_base() or base), revisions.resolve(self.repo, head)

    def setup(self, base: Revision, head: Revision) -> Setup:
        repo = self.repo
        if named := self._runner.input("config"):
            path = Path(repo.root, named).resolve()
            if path.is_relative_to(repo.root):
                path = path.relative_to(repo.root)
            return sources.load_setup(repo, base, head, names=(str(path),))
        return sources.load_setup(repo, base, head, names=repo.outwards(sources.FILE_NAMES))

    def earlier_report(self, plan: Plan) -> Report | None:
        return self._pull.reusable(plan) if self._pull else None

    def acceptances(self, plan: Plan, measured: Report) -> list[Acceptance]:
        """A label holds on its pull request, in the merge queue, and for the push that lands it."""
        if self._pull:
            if self._pull.read_error:
                raise AcceptanceUnknown(self._pull.read_error)
            own = self._pull.acceptance(measured)
            return [own] if own else []
        if plan.scheduled and self._runner.input("accept-drift", "false", ("true", "false")) == "true":
            return [acceptance_of(measured, None, self._event.get("sender", "login"))]
        if measured.verdict != "fail":
            return []
        try:
            numbers, label = self._merged_pulls(plan), pulls.accept_label(self._runner)
            return pulls.acceptances_of(self._api, numbers, label, self._publisher.marker)
        except ApiError as error:
            raise AcceptanceUnknown(
                f"Whether this slowdown was accepted could not be read ({error})."
            ) from None

    def how_to_accept(self, plan: Plan, has_acceptance: bool) -> str | None:
        if self._pull:
            step = "remove the label and set it again" if has_acceptance else "set the label"
            return f"To accept this slowdown, {step}: {pulls.accept_label(self._runner)}"
        if plan.scheduled:
            return "To make this speed the new baseline, run the workflow by hand with accept-drift set."
        return None

    def publish(self, conclusion: Conclusion) -> None:
        report = conclusion.report
        has_run = not (report.reused or self._runner.mode == "plan") and bool(report.outcomes - {"skipped"})
        self._runner.set_outputs(report.verdict, run=has_run, shards=conclusion.plan.shards)
        self._post(report, self._pull.memory_of(conclusion) if self._pull else None)

    def publish_pending(self, plan: Plan) -> None:
        """Say what is due, while other jobs measure it."""
        self._runner.set_outputs("pending", run=True, shards=plan.shards)
        self._post(pending_report(plan), None)

    def _post(self, report: Report, remembered: Memory | None) -> None:
        number, commit = self._event.pull, self._event.status_commit
        verdict = relay.Verdict(pull=number, commit=commit, report=report, memory=remembered)
        with contextlib.suppress(PerfgateError):  # Only the relay needs the file.
            documents.write(self._runner.folder / relay.FILE_NAME, documents.encode(verdict))
        links = self._links(report)
        if not report.reused and any(row.metrics for row in report.benchmarks):
            from perfgate.report import html

            with contextlib.suppress(PerfgateError):
                documents.write(self._runner.folder / PAGE_NAME, html.render(report, links).encode())
        self._publisher.show(report, links)
        # A slow run of an older commit must not overwrite the verdict on a newer one.
        if number and self._pull and not self._pull.is_superseded:
            self._publisher.comment(number, report, remembered, links)
        self._publisher.status(commit, report)

    def link_page(self, address: str) -> str:
        """Once the page has been uploaded. Returns what was done."""
        if not self._runner.is_artifact(address):
            raise PerfgateError(f"`page-url` must be the artifact-url of this run's upload, not '{address}'.")
        self._event.refuse_if_unsafe()
        self._runner.add_summary(f"[Open the full report]({address})\n")
        path = self._runner.folder / relay.FILE_NAME
        with contextlib.suppress(PerfgateError):
            documents.write(
                path, documents.encode(replace(documents.read(path, relay.Verdict), page=address))
            )
        if self._event.pull and self._pull and not self._pull.is_superseded:
            self._publisher.link_page(self._event.pull, address)
        return f"The page is at {address}"

    def _links(self, report: Report) -> Links:
        """To the pull request's own diff, unless merging moved the lines of a suspect's file."""
        site, own = f"{self._runner.server}/{self._runner.repository}", self._event.status_commit
        paths = {each.place.path for row in report.benchmarks for each in row.suspects}
        if not paths:
            return NO_LINKS
        if self._event.pull:
            is_known = self.remote.bring([own]) and self.repo.lookup(f"{own}^{{tree}}")
            before, after = (
                self.repo.files(each) for each in (is_known or report.head.tree, report.head.tree)
            )
            if all(before.get(path) == after.get(path) for path in paths):
                return Links(f"{site}/pull/{self._event.pull}/files")
        return comparison(site, report.base.commit, report.head.commit)

    @cached_property
    def _pull(self) -> pulls.PullState | None:
        if not self._event.pull:
            return None
        return pulls.PullState(self._api, self._event, self._runner, self._publisher.marker)

    def _merged_pulls(self, plan: Plan) -> list[int]:
        """The pull requests that this merge group holds, or that this push lands."""
        if self._event.name == "merge_group":
            return self._event.queued_pulls(self.remote, plan.base.commit, plan.head.commit)
        if self._event.name == "push" and self.is_trusted:
            commits = self._pushed_commits(plan)
            return sorted({number for commit in commits for number in self._api.merged_pulls(commit)})
        return []

    def _pushed_commits(self, plan: Plan) -> list[str]:
        commits = [plan.head.commit]
        while len(commits) < _MERGES_SEARCHED and self.remote.bring(commits[-1:]):
            first = parents(self.repo, commits[-1])[:1]
            if first in ([], [plan.base.commit]):
                break
            commits += first
        return commits

    def _named_base(self) -> str | None:
        name = self._runner.input("base")
        if not name or self.repo.lookup(f"{name}^{{commit}}"):
            return name
        refs = self.remote.refs(f"refs/tags/{name}", f"refs/heads/{name}")
        commit = next(iter(refs.values()), name)
        self.remote.bring([commit])
        return commit
