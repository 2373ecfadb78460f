"""The `plan` stage. It runs none of the project's code."""

from collections.abc import Iterator

from perfgate.common.documents import digest
from perfgate.common.text import lies_in
from perfgate.config.policy import excludes_suite
from perfgate.gate import assertions
from perfgate.harnesses import harness_named
from perfgate.model.plan import Decision, Plan
from perfgate.model.profile import Profile
from perfgate.selection import blame
from perfgate.selection.profile_cache import CachedProfiles, still_lists
from perfgate.selection.selector import Selector
from perfgate.workspace.interpreter import Interpreter

_UNKNOWN_SECONDS = 60.0


def make_plan(selector: Selector, interpreter: Interpreter | None, most_shards: int = 1) -> Plan:
    """Fill in the selector's plan, which so far holds only the revisions and the config."""
    request, planner = selector.plan, _Planner(selector, interpreter)
    request.benchmarks = [decision for suite in request.setup.suites for decision in planner.decide(suite)]
    if planner.knows_all and not request.keywords:
        request.unreached = blame.unreached(selector.pair.analysis.diff, planner.profiles)
    request.warnings += selector.pair.cache.warnings
    if shortfall := selector.pair.analysis.indicators.shortfall:
        request.warnings.append(
            f"The indicators and the unreached code leave out part of the change: {shortfall}."
        )
    request.audit = selector.ledger.audit
    if request.keywords:
        request.setup.notices.append(
            f"Only the benchmarks that match -k {', '.join(request.keywords)} are checked."
        )
        if not any(each.undiscovered for each in request.benchmarks):
            selector.pair.narrowing.refuse_if_none_of(planner.names)
    else:
        request.assertions = assertions.decide(request.setup, request.benchmarks)
    request.shards = max(assign_shards(request.benchmarks, most_shards), int(request.due))
    request.id = digest(request)
    selector.needs_run = bool(request.due or request.scheduled or request.assertions or planner.leaves_work)
    selector.pair.analysis_cache.save()
    return request


def assign_shards(decisions: list[Decision], most: int) -> int:
    """Deal out the longest first, each to the emptiest shard. Returns the number of shards."""
    due = [decision for decision in decisions if decision.run]
    # An unlisted suite may hold any number of benchmarks, which all shards then share.
    count = most if any(decision.undiscovered for decision in due) else min(most, len(due))
    loads = [0.0] * count
    for decision in sorted(due, key=lambda each: -(each.seconds or _UNKNOWN_SECONDS)):
        if not decision.undiscovered:
            decision.shard = loads.index(min(loads))
            loads[decision.shard] += decision.seconds or _UNKNOWN_SECONDS
    return count


class _Planner:
    def __init__(self, selector: Selector, interpreter: Interpreter | None) -> None:
        self.selector = selector
        self.profiles: list[Profile] = []
        self.names: list[str] = []
        self.knows_all = True
        self.leaves_work = interpreter is None
        """Even if nothing is due, `run` would import head, see the environment or add rows of its own."""
        self._interpreter = interpreter

    def decide(self, suite: str) -> Iterator[Decision]:
        selector, setup = self.selector, self.selector.setup
        if suite not in setup.base.benchmarks:
            yield self._whole(suite, "it is new in the config", setup.head.benchmarks[suite].harness)
            return
        definition, known = (
            setup.base.benchmarks[suite],
            selector.pair.cached_profiles(suite, self._interpreter),
        )
        is_single = harness_named(definition.harness).is_single_benchmark
        self.leaves_work |= suite not in setup.head.benchmarks or not self._lists_plainly(suite, known)
        names = [suite] if is_single else list(known.inventory.modules if known.inventory else known.profiles)
        if suite not in setup.head.benchmarks:
            reasons = ["it was removed from the config"]
            yield from (
                Decision(name=n, suite=suite, run=False, reasons=reasons, removed=True)
                for n in names or [suite]
            )
            return
        self.names += names
        admitted = filter(selector.pair.narrowing.admits, names)
        decisions = [selector.decide(suite, name, known) for name in admitted]
        self.profiles += known.profiles.values()
        self.knows_all &= all(each.name in known.profiles or not each.run for each in decisions)
        yield from decisions
        if is_single:
            return
        if not (names or (known.inventory and known.inventory.left_out)):
            why = known.why_unknown(suite)
            yield self._whole(
                suite, f"its benchmarks must first be listed and profiled: {why}", definition.harness
            )
        elif not (
            known.inventory
            and still_lists(
                known.inventory, definition, selector.pair.analysis, selector.pair.policy(suite, suite)
            )
        ):
            edited = any(
                lies_in(path, each)
                for path in selector.pair.analysis.diff.by_path
                for each in definition.paths
            )
            # `run` lists the suite again in any case; this entry makes sure that there is a run.
            if edited or not any(decision.run for decision in decisions):
                yield self._whole(
                    suite, "it may have gained benchmarks, so it is listed again", definition.harness
                )

    def _lists_plainly(self, suite: str, known: CachedProfiles) -> bool:
        """Whether its harness skips nothing, and the change spares every file that it loads."""
        inventory, selector = known.inventory, self.selector
        if not inventory or excludes_suite(selector.setup.policy, suite):
            return False
        has_skips = any(profile.skip is not None for profile in known.profiles.values())
        loaded = selector.pair.analysis.diff.by_path.keys() & inventory.reach.functions.keys()
        return not (inventory.skipped or inventory.left_out or has_skips or loaded)

    def _whole(self, suite: str, reason: str, harness: str) -> Decision:
        excluded = excludes_suite(self.selector.setup.policy, suite)
        self.knows_all &= excluded
        self.leaves_work = True
        return Decision(
            name=suite,
            suite=suite,
            run=not excluded,
            reasons=["the config excludes it" if excluded else reason],
            indicators=self.selector.pair.analysis.indicators.of(None),
            undiscovered=not harness_named(harness).is_single_benchmark,
        )
