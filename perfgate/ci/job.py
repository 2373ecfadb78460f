"""The one flow of the gate, for any provider: plan, run, and conclude.

A stage's modules are imported when it starts, so that `plan` does not pay for `run`.
"""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from functools import cached_property
from typing import TYPE_CHECKING

from msgspec.structs import replace

from perfgate.ci.provider import AcceptanceUnknown, Conclusion, Provider
from perfgate.common.progress import Progress
from perfgate.errors import PerfgateError
from perfgate.model.plan import Plan
from perfgate.model.report import Report
from perfgate.model.results import Results
from perfgate.startup import importing_meanwhile
from perfgate.workspace import interpreter

if TYPE_CHECKING:
    from perfgate.ci.shared_store import SharedStore
    from perfgate.model.overview import Profiled
    from perfgate.selection.selector import Selector


class Job:
    """Only a trusted run writes to the store: to the shared one if there is a remote, else to the clone's."""

    def __init__(self, provider: Provider) -> None:
        self._provider = provider

    @cached_property
    def _shared(self) -> "SharedStore | None":
        if not (remote := self._provider.remote):
            return None
        from perfgate.ci.shared_store import SharedStore

        return SharedStore(remote, self._provider.push_permission)

    def plan(self, most_shards: int = 1) -> "Selector":
        """The selector holds the plan. Give it to `run`, so that the diff is analysed only once."""
        provider = self._provider
        with importing_meanwhile("perfgate.gate.plan"):
            request, python = self._request(), None
            if provider.plans_where_it_runs:
                python = interpreter.find(request.setup.base, provider.repo.root)
        from perfgate.gate.plan import make_plan
        from perfgate.selection.selector import Selector

        selector = Selector(provider.repo, request, provider.remote, python)
        make_plan(selector, python, most_shards)
        return selector

    def verify(self, plan: Plan) -> None:
        """Refuse a plan from a file, if it was made for another run."""
        if self._provider.run_id and plan.origin != self._provider.run_id:
            raise PerfgateError(f"The plan was made for another run ({plan.origin}). Run all the jobs again.")

    def resume(self, plan: Plan) -> "Selector":
        """Fetch what `run` needs for a plan that another process made."""
        from perfgate.selection.selector import Selector

        if remote := self._provider.remote:
            remote.bring([plan.base.commit, plan.head.commit])
        if self._shared:
            self._shared.pull_cache(plan.setup.policy.store, is_needed=plan.scheduled)
        repo = self._provider.repo
        return Selector(repo, plan, remote, interpreter.find(plan.setup.base, repo.root))

    def run(self, selector: "Selector", progress: Progress, shard: int | None = None) -> Results:
        from perfgate.gate.run import run_plan

        # An untrusted run's profiles must not outlive it, even on a runner that keeps its clone.
        results = run_plan(selector, progress, shard, caching=self._provider.is_trusted)
        results.warnings += self._take_warnings()
        return results

    def earlier_report(self, plan: Plan) -> Report | None:
        report = self._provider.earlier_report(plan)
        return replace(report, base=plan.base, head=plan.head, reused=True) if report else None

    def conclude(
        self, plan: Plan, results: Sequence[Results], problems: Sequence[str] = (), *, records: bool = True
    ) -> Report:
        """Judge the results, apply what was accepted, record a trusted run, and publish the verdict."""
        from perfgate.gate import acceptance, verdict

        provider = self._provider
        earlier = None if results or problems else self.earlier_report(plan)
        measured = earlier or verdict.make_report(plan, results, problems)
        try:
            accepted, warnings = provider.acceptances(plan, measured), []
        except AcceptanceUnknown as unknown:
            accepted, warnings = [], [str(unknown)]
        report = verdict.conclude(acceptance.apply(measured, accepted), plan.setup.policy)
        # A run that skipped everything is recorded too: its skips count towards the miss rate.
        if records and provider.is_trusted and not report.problems:
            self._record(plan, report, results)
        report.warnings += warnings + self._take_warnings()
        # A failed assertion cannot be accepted. It is changed in the config.
        has_regressed = any(row.gates and row.outcome == "regressed" for row in report.benchmarks)
        if has_regressed and (advice := provider.how_to_accept(plan, bool(accepted))):
            report.advice = advice
        provider.publish(Conclusion(plan, measured, accepted, report))
        return report

    def check(self, display: AbstractContextManager[Progress]) -> Report:
        """The three stages in one process. The display of progress is closed before the verdict is shown."""
        selector, results = self.plan(), []
        if not selector.needs_run:
            from perfgate.workspace.folders import remove_abandoned

            remove_abandoned()
        elif not self.earlier_report(selector.plan):
            with display as progress:
                results.append(self.run(selector, progress))
        return self.conclude(selector.plan, results)

    def profile(self, progress: Progress) -> "Profiled":
        """Profile every benchmark afresh at head."""
        from perfgate.gate.profile import profile_all

        provider = self._provider
        head = provider.head()
        config = provider.setup(head, head).head
        profiled, snapshots = profile_all(
            provider.repo, head, config, progress, caching=provider.is_trusted, keywords=provider.keywords
        )
        if self._shared and provider.is_trusted:
            self._shared.push_profiles(config.store, snapshots, {head.tree})
        profiled.warnings += self._take_warnings()
        return profiled

    def _request(self) -> Plan:
        """A plan that so far holds only the revisions and the config."""
        provider, baseline = self._provider, None
        if self._shared and provider.compares_with_baseline:
            head = provider.head()
            baseline = self._shared.baseline_commit(provider.setup(head, head).policy.store)
        base, head = provider.revisions(baseline)
        setup = provider.setup(base, head)
        if self._shared:
            self._shared.pull_cache(setup.policy.store)
        scheduled = provider.scope == "scheduled"
        if scheduled and provider.compares_with_baseline:
            # Head's rules have passed the gate already, and the baseline may be old.
            setup = replace(provider.setup(head, head), base=setup.base)
        return Plan(
            origin=provider.run_id,
            base=base,
            head=head,
            setup=setup,
            full=provider.scope != "affected",
            scheduled=scheduled,
            catches_up=provider.is_on_default_branch(head),
            keywords=list(provider.keywords),
            warnings=self._take_warnings(),
        )

    def _record(self, plan: Plan, report: Report, results: Sequence[Results]) -> None:
        from perfgate.gate.record import record_locally

        if self._shared:
            self._shared.record(plan.setup.policy.store, report, results)
        else:
            record_locally(self._provider.repo, plan.setup.policy.store, report, results)

    def _take_warnings(self) -> list[str]:
        return self._shared.take_warnings() if self._shared else []
