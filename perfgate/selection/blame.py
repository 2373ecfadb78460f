"""Explaining a result: the changes that a benchmark ran into, and the ones that none did."""

from collections import Counter
from collections.abc import Iterable, Mapping

from perfgate.diff import kinds
from perfgate.diff.diff import Diff
from perfgate.languages.table import is_python
from perfgate.model.plan import Place
from perfgate.model.profile import Profile
from perfgate.model.results import Growth, Suspect
from perfgate.selection.impact_analysis import ImpactAnalysis

SUSPECTS_SHOWN = 5


def suspects(
    analysis: ImpactAnalysis,
    base: Profile | None,
    head: Profile | None,
    sampled: Mapping[Place, float] | None = None,
) -> list[Suspect]:
    """The changes that affect a benchmark: first the functions that ran, by how much their work grew.

    `sampled` has the part of its time in those functions of an extension that it was seen in.
    """

    def grown(place: Place) -> tuple[int, float]:
        costs = [profile.cost(place.path, place.function) for profile in (base, head) if profile]
        return costs[-1].work - (costs[0].work if base else 0), costs[-1].share

    def is_in_use(place: Place) -> bool:
        """For a member of a class: whether any method of that class ran."""
        owner = place.function.rpartition(".")[0]
        ran = (name for each in (base, head) if each for name in each.reach.functions.get(place.path, ()))
        return not owner or any(name.startswith(f"{owner}.") for name in ran)

    profile = base or head
    impacts = analysis.impacts(profile.reach) if profile else []
    # An impact has the first line that differs on the benchmark's own path.
    exact = {(impact.place.path, impact.place.function): impact.place for impact in impacts}
    ran = [
        Suspect(exact.get((file.path, function.name), file.place(function)), function.kind)
        for file, function in analysis.diff.functions
        if (head and head.reach.ran(file.path, function.name))
        or (base and base.reach.ran(file.old_path, function.name))
    ]
    ran.sort(key=lambda suspect: grown(suspect.place), reverse=True)
    named = {(suspect.place.path, suspect.place.function) for suspect in ran}
    others = [
        Suspect(impact.place, impact.what)
        for impact in sorted(impacts, key=lambda impact: (impact.is_addition, not is_in_use(impact.place)))
        if (impact.place.path, impact.place.function) not in named and impact.is_certain
    ]
    # In code that was not traced, every changed function is a suspect.
    unseen = {impact.place.path for impact in impacts if not impact.is_certain}
    untraced = [
        Suspect(file.place(function), f"{function.kind}; not traced")
        for file, function in analysis.diff.functions
        if file.path in unseen
    ]
    unseen -= {suspect.place.path for suspect in untraced}
    untraced += [Suspect(Place(path), "changed; not traced") for path in sorted(unseen)]
    shares = Counter(sampled).most_common()
    seen = [Suspect(place, f"changed, and takes {share:.0%} of its time") for place, share in shares]
    return (ran + seen + others + [each for each in untraced if each.place not in dict(shares)])[
        :SUSPECTS_SHOWN
    ]


def growth(diff: Diff, base: Profile | None, head: Profile | None) -> list[Growth]:
    """The functions whose work grew most, changed or not."""
    if not (base and head):
        return []
    grown = []
    for path, costs in head.costs.items():
        old_path = diff.by_path[path].old_path if path in diff.by_path else path
        for function, cost in costs.items():
            grown.append(
                Growth(Place(path, cost.line, function), base.cost(old_path, function).work, cost.work)
            )
    grown.sort(key=lambda each: each.base - each.head)
    return [each for each in grown[:SUSPECTS_SHOWN] if each.head - each.base > base.work / 100]


def unreached(diff: Diff, profiles: Iterable[Profile]) -> list[Place]:
    """The added and changed functions that no benchmark was seen to run."""
    ran: dict[str, set[str]] = {}
    uses_other_languages = False
    for reach in (profile.reach for profile in profiles):
        uses_other_languages |= bool(reach.gaps or reach.built or reach.partial)
        for path in reach.functions.keys() & diff.by_path.keys():
            ran.setdefault(diff.by_path[path].path, set()).update(
                reach.functions[path], () if is_python(path) else reach.names.get(path, ())
            )
    return [
        file.place(function)
        for file, function in diff.functions
        if function.after
        and function.name not in ran.get(file.path, ())
        and (is_python(file.path) or not uses_other_languages)
        and not (kinds.is_test(file.path) or kinds.is_documentation(file.path))
    ]
