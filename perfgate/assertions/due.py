"""Which assertions a check evaluates."""

from collections.abc import Collection, Iterable, Sequence

from perfgate.assertions.names import Catalogue
from perfgate.assertions.parsing import parse
from perfgate.common.text import some
from perfgate.model.assertion import AssertionDecision
from perfgate.model.plan import Decision


def due_assertions(
    formulas: Iterable[str],
    new: Collection[str],
    decisions: Sequence[Decision],
    dropped: Collection[str] = (),
) -> list[AssertionDecision]:
    """One decision for each formula. `dropped` are those of base that head's config no longer has."""
    listed = {each.name: each for each in decisions if not each.undiscovered}
    catalogue = Catalogue(listed)
    unlisted = [each for each in decisions if each.undiscovered]
    found = []
    for text in dict.fromkeys(formulas):
        named: dict[str, Decision] = {}
        unknown = []
        for operand in map(catalogue.meaning, parse(text).operands):
            candidates = catalogue.candidates(operand)
            named |= {name: listed[name] for name in candidates}
            # An old revision may know a benchmark by a name that is gone.
            if len(candidates) != 1 and operand.at in ("head", "base"):
                unknown.append(operand.call)
        reasons = ["it is new"] if text in new else []
        if selected := [name for name, each in named.items() if each.run]:
            reasons.append(f"a benchmark in it is selected: {some(selected)}")
        if removed := [name for name, each in named.items() if each.removed]:
            reasons.append(f"a benchmark in it was removed: {some(removed)}")
        suites = [each.suite for each in unlisted if each.run]
        if suites and (unknown or not named):
            reasons.append(f"it may name a benchmark of a suite that is not listed yet: {some(suites)}")
        elif unknown and not unlisted:
            reasons.append(f"a name in it does not stand for one benchmark: {some(dict.fromkeys(unknown))}")
        found.append(
            AssertionDecision(
                formula=text,
                run=bool(reasons),
                reasons=reasons or ["no benchmark in it is selected"],
                dropped=text in dropped,
            )
        )
    return found
