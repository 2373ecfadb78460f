"""The stages of the gate, as an event asks for them."""

import contextlib
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from msgspec.structs import replace

from perfgate.ci.github import pulls
from perfgate.ci.github.api import Api, ApiError
from perfgate.ci.github.events import Event
from perfgate.ci.github.memory import Memory
from perfgate.ci.github.runner import Runner
from perfgate.common.progress import Progress
from perfgate.config import sources
from perfgate.errors import PerfgateError
from perfgate.gate import acceptance, record, verdict
from perfgate.gate.plan import make_plan
from perfgate.gate.profile import profile_all
from perfgate.gate.run import run_plan
from perfgate.git import GitError, Repository, revisions
from perfgate.git.remote import Remote, parents
from perfgate.model.config import Setup
from perfgate.model.overview import Profiled
from perfgate.model.plan import Plan, Revision
from perfgate.model.profile import Snapshot
from perfgate.model.report import Acceptance, Report
from perfgate.model.results import Results
from perfgate.selection.selector import Selector
from perfgate.store import sharing
from perfgate.store.cache import Cache
from perfgate.store.refs import Change, StoreRef

_MERGES_SEARCHED = 20


class Gate:
    def __init__(self, runner: Runner, event: Event, api: Api, marker: str, progress: Progress) -> None:
        self._runner = runner
        self._event = event
        self._api = api
        self._marker = marker
        self._progress = progress
        self._warnings: list[str] = []
        self._pulled: set[str] = set()

    @cached_property
    def remote(self) -> Remote:
        project = self._runner.project
        if not project.is_dir() or not any((each / ".git").exists() for each in (project, *project.parents)):
            raise PerfgateError(
                f"There is no clone at {project}. Run actions/checkout first, with git installed, "
                "and if you give it a `path`, give perfgate the same as `working-directory`."
            )
        repo = Repository.find(project, self._runner.git_environment())
        # Nothing else fetches into a job's clone, so this lock can only be an earlier step's.
        repo.remove_stale_lock("shallow")
        return Remote(repo)

    @cached_property
    def pull(self) -> pulls.PullState | None:
        return (
            pulls.PullState(self._api, self._event, self._runner, self._marker) if self._event.pull else None
        )

    @cached_property
    def _is_trusted(self) -> bool:
        return self._event.is_trusted(self.remote)

    @property
    def _origin(self) -> str:
        """Names this run, so that files from another are refused."""
        return " ".join(self._runner.env.get(f"GITHUB_{key}", "") for key in ("REPOSITORY", "RUN_ID", "SHA"))

    def plan(self, most_shards: int) -> Plan:
        repo, baseline = self.remote.repo, None
        if self._event.is_full_run and self._is_trusted:
            head = revisions.resolve(repo, self._event.head(self.remote))
            baseline = (
                self._pull_cache(self._setup(head, head).policy.store, is_needed=True).ledger().usual_commit
            )
        commits = self._event.commits(self.remote, baseline)
        base, head = (
            revisions.resolve(repo, commit) for commit in (self._named_base() or commits[0], commits[1])
        )
        setup = self._setup(base, head)
        self._pull_cache(setup.policy.store)
        full = self._event.is_full_run or bool(self.pull and self.pull.wants_full_run)
        scheduled = self._event.is_full_run and self._is_trusted and not self._runner.input("base")
        if scheduled:
            # Head's rules have passed the gate already, and base may be old.
            setup = replace(self._setup(head, head), base=setup.base)
        request = Plan(base=base, head=head, setup=setup, full=full, scheduled=scheduled)
        request.origin, request.warnings = self._origin, self._take_warnings()
        return make_plan(Selector(repo, request, self.remote), None, most_shards)

    def verify(self, plan: Plan) -> Plan:
        if plan.origin != self._origin:
            raise PerfgateError(f"The plan was made for another run ({plan.origin}). Run all the jobs again.")
        return plan

    def run(self, plan: Plan, shard: int | None) -> Results:
        self.remote.bring([plan.base.commit, plan.head.commit])
        self._pull_cache(plan.setup.policy.store, is_needed=plan.scheduled)
        # A pull request's profiles must not outlive it, even on a runner that keeps its clone.
        results = run_plan(
            Selector(self.remote.repo, plan, self.remote), self._progress, shard, caching=self._is_trusted
        )
        results.warnings += self._take_warnings()
        return results

    def profile(self) -> Profiled:
        head = revisions.resolve(self.remote.repo, self._event.head(self.remote))
        config = self._setup(head, head).head
        profiled, snapshots = profile_all(
            self.remote.repo, head, config, self._progress, caching=self._is_trusted
        )
        if self._is_trusted:
            self._share_profiles(config.store, snapshots, {head.tree})
        profiled.warnings += self._take_warnings()
        return profiled

    def announce(self, wanted_issues: str) -> bool:
        """Report the history's new events. Returns whether that worked."""
        from perfgate.ci.github.announcing import Announcer

        if not self._is_trusted:
            raise PerfgateError("`mode: changes` writes to the store, so it runs only on the default branch.")
        head = revisions.resolve(self.remote.repo, self._event.head(self.remote))
        announcer = Announcer(self._runner, self._api, self.remote, self._setup(head, head).head)
        return announcer.announce(head.commit, wanted_issues)

    def reused(self, plan: Plan) -> Report | None:
        report = self.pull and self.pull.reusable(plan)
        return replace(report, base=plan.base, head=plan.head, reused=True) if report else None

    def conclude(
        self, plan: Plan, measured: Report, results: Sequence[Results]
    ) -> tuple[Report, Memory | None]:
        """Apply what was accepted, and record a trusted run. Also returns the comment's new memory."""
        accepted, remembered = self._merged_acceptances(plan, measured), None
        if self.pull and not self.pull.trouble:
            own = self.pull.acceptance(measured)
            accepted = [own] if own else []
            key = pulls.reuse_key(plan) if "error" not in measured.outcomes else ""
            remembered = Memory(
                key=key * (not measured.problems), full=plan.full, report=measured, acceptance=own
            )
            if measured.reused and self.pull.memory:
                remembered.full = self.pull.memory.full
        report = verdict.conclude(acceptance.apply(measured, accepted), plan.setup.policy)
        # A run that skipped everything counts in the selector's record. `plan` may not write, though.
        if (results or self._runner.input("mode") == "report") and self._is_trusted and not report.problems:
            self._record(plan, report, results)
        report.warnings += self._take_warnings()
        report.warnings += [self.pull.trouble] if self.pull and self.pull.trouble else []
        # An assertion cannot be accepted. It is changed in the config.
        has_regressed = any(row.gates and row.outcome == "regressed" for row in report.benchmarks)
        if self.pull and has_regressed:
            again = "remove the label and set it again" if accepted else "set the label"
            report.advice = f"To accept this slowdown, {again}: {pulls.accept_label(self._runner)}"
        elif plan.scheduled and has_regressed:
            report.advice = "To accept this level, run the workflow by hand with accept-drift set."
        return report, remembered

    def _merged_acceptances(self, plan: Plan, measured: Report) -> list[Acceptance]:
        """An acceptance holds in the merge queue, and for the push that lands it."""
        if plan.scheduled and self._runner.input("accept-drift", "false", ("true", "false")) == "true":
            return [acceptance.acceptance_of(measured, None, self._event.get("sender", "login"))]
        if measured.verdict != "fail" or self._event.name not in ("merge_group", "push"):
            return []
        try:
            if self._event.name == "merge_group":
                numbers = self._event.queued_pulls(self.remote, plan.base.commit, plan.head.commit)
            else:
                commits = self._pushed(plan) if self._is_trusted else []
                numbers = sorted({number for commit in commits for number in self._api.merged_pulls(commit)})
            return pulls.acceptances_of(self._api, numbers, pulls.accept_label(self._runner), self._marker)
        except ApiError as error:
            self._warnings.append(f"Whether this slowdown was accepted could not be read ({error}).")
            return []

    def _pushed(self, plan: Plan) -> list[str]:
        commits = [plan.head.commit]
        while len(commits) < _MERGES_SEARCHED and self.remote.bring(commits[-1:]):
            first = parents(self.remote.repo, commits[-1])[:1]
            if first in ([], [plan.base.commit]):
                break
            commits += first
        return commits

    def _record(self, plan: Plan, report: Report, results: Sequence[Results]) -> None:
        prefix = plan.setup.policy.store
        snapshots = [snapshot for part in results for snapshot in part.snapshots]
        self._share_profiles(prefix, snapshots, {tree for part in results for tree in part.trees_in_use})
        for ref, change in record.store_changes(self.remote.repo, prefix, report, results):
            self._push(ref, change, f"Record {report.head.label}")

    def _share_profiles(self, prefix: str, snapshots: list[Snapshot], in_use: set[str]) -> None:
        cache = Cache(self.remote.repo, prefix)
        if snapshots:
            self._push(cache.ref, cache.saving(snapshots, in_use), "Cache profiles")

    def _push(self, ref: StoreRef, change: Change, message: str) -> None:
        try:
            sharing.push(self.remote, ref, change, message)
        except PerfgateError as error:
            self._warnings.append(
                f"{ref.ref} could not be pushed, and the verdict stands. Unless the connection failed, "
                f"the job lacks `contents: write` or a rule forbids the ref. {error}"
            )

    def _pull_cache(self, prefix: str, *, is_needed: bool = False) -> Cache:
        """A full run cannot do without: it would pass over the accepted levels, and then replace them."""
        cache = Cache(self.remote.repo, prefix)
        if prefix not in self._pulled:
            self._pulled.add(prefix)
            try:
                sharing.pull(self.remote, cache.ref)
            except GitError as error:
                if is_needed:
                    raise PerfgateError(
                        f"The levels in {cache.ref.ref} could not be fetched. Run this again. {error}"
                    ) from None
                self._warnings.append(
                    f"The shared profiles could not be fetched, so more may be run. {error}"
                )
        return cache

    def _setup(self, base: Revision, head: Revision) -> Setup:
        repo = self.remote.repo
        if named := self._runner.input("config"):
            path = Path(repo.root, named).resolve()
            with contextlib.suppress(ValueError):
                path = path.relative_to(repo.root)
            return sources.load_setup(repo, base, head, names=(str(path),))
        return sources.load_setup(repo, base, head, names=repo.outwards(sources.FILE_NAMES))

    def _named_base(self) -> str | None:
        name = self._runner.input("base")
        if not name or self.remote.repo.lookup(f"{name}^{{commit}}"):
            return name
        refs = self.remote.refs(f"refs/tags/{name}", f"refs/heads/{name}")
        commit = next(iter(refs.values()), name)
        self.remote.bring([commit])
        return commit

    def _take_warnings(self) -> list[str]:
        taken, self._warnings = self._warnings, []
        return taken
