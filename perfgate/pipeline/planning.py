"""The `plan` stage. It runs none of the project's code."""

from collections.abc import Iterator

from perfgate.git import Repository
from perfgate.git.remote import Remote
from perfgate.measure.interpreter import Interpreter
from perfgate.model.documents import digest
from perfgate.model.plan import Decision, Plan
from perfgate.model.profile import Profile
from perfgate.model.text import lies_in
from perfgate.pipeline import asserting_gate
from perfgate.pipeline.selection import Selector
from perfgate.predict import blame
from perfgate.predict.knowledge import still_lists

_UNKNOWN_SECONDS = 60.0


def make_plan(
    repo: Repository,
    request: Plan,
    interpreter: Interpreter | None,
    most_shards: int = 1,
    remote: Remote | None = None,
) -> Plan:
    """Fill in a plan that so far holds the revisions and the config."""
    planner = _Planner(Selector(repo, request, remote), interpreter)
    request.benchmarks = [decision for suite in request.setup.suites for decision in planner.decide(suite)]
    if planner.knows_all:
        request.unreached = blame.unreached(planner.selector.contact.diff, planner.profiles)
    request.warnings += planner.selector.cache.warnings
    if shortfall := planner.selector.contact.indicators.shortfall:
        request.warnings.append(
            f"The indicators and the unreached code leave out part of the change: {shortfall}."
        )
    request.audit = planner.selector.ledger.audit
    request.assertions = asserting_gate.decide(request.setup, request.benchmarks)
    request.shards = max(assign_shards(request.benchmarks, most_shards), int(request.due))
    request.id = digest(request)
    planner.selector.hand_on()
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
        self.knows_all = True
        self._interpreter = interpreter

    def decide(self, suite: str) -> Iterator[Decision]:
        selector, setup = self.selector, self.selector.setup
        if suite not in setup.base.benchmarks:
            yield self._whole(suite, "it is new in the config", setup.head.benchmarks[suite].harness)
            return
        definition, known = setup.base.benchmarks[suite], selector.knowledge(suite, self._interpreter)
        is_command = definition.harness == "command"
        names = (
            [suite] if is_command else list(known.inventory.modules if known.inventory else known.profiles)
        )
        if suite not in setup.head.benchmarks:
            reasons = ["it was removed from the config"]
            yield from (
                Decision(name=n, suite=suite, run=False, reasons=reasons, removed=True)
                for n in names or [suite]
            )
            return
        decisions = [selector.decide(suite, name, known) for name in names]
        self.profiles += known.profiles.values()
        self.knows_all &= all(each.name in known.profiles or not each.run for each in decisions)
        yield from decisions
        if is_command:
            return
        if not names:
            why = known.why_unknown(suite)
            yield self._whole(
                suite, f"its benchmarks must first be listed and profiled: {why}", definition.harness
            )
        elif not (
            known.inventory
            and still_lists(known.inventory, definition, selector.contact, selector.policy(suite, suite))
        ):
            edited = any(
                lies_in(path, each) for path in selector.contact.diff.by_path for each in definition.paths
            )
            # `run` lists the suite again in any case; this entry makes sure that there is a run.
            if edited or not any(decision.run for decision in decisions):
                yield self._whole(
                    suite, "it may have gained benchmarks, so it is listed again", definition.harness
                )

    def _whole(self, suite: str, reason: str, harness: str) -> Decision:
        excluded = self.selector.policy(suite, suite).exclude and not self.selector.setup.policy.overrides
        self.knows_all &= excluded
        return Decision(
            name=suite,
            suite=suite,
            run=not excluded,
            reasons=["the config excludes it" if excluded else reason],
            indicators=self.selector.contact.indicators.of(None),
            undiscovered=harness != "command",
        )
