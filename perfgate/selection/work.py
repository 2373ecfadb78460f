"""The half of a screen that needs no clock: whether two profiles of a benchmark show the same work."""

from perfgate.common.text import some
from perfgate.model.profile import Profile

_COUNT_TOLERANCE = 0.005
"""Counts of instructions, and work that follows addresses, differ this much between runs of the same code."""


def difference(base: Profile, head: Profile) -> str | None:
    """Why head may do other work than base, or None if it was seen to do the same."""
    if base.reach.gaps or head.reach.gaps or base.skip is not None or head.skip is not None:
        return "part of its work cannot be traced"
    before, after = _timed_functions(base), _timed_functions(head)
    if before != after:
        return (
            f"it runs other functions at head, such as {some(sorted(name for _, name in before ^ after), 2)}"
        )
    if base.is_uneven or head.is_uneven:
        return "it takes some paths only now and then, which a screen could miss"
    if not base.work:
        return "its trace shows no work to compare"
    if abs(head.work - base.work) > _COUNT_TOLERANCE * base.work:
        return "it does another amount of work at head"
    if base.reach.reached_in_timed_call != head.reach.reached_in_timed_call:
        return "it takes other branches at head"
    return None


def _timed_functions(profile: Profile) -> set[tuple[str, str]]:
    ran = {(path, name) for path, costs in profile.costs.items() for name, cost in costs.items() if cost.work}
    return ran | {(path, name) for path, names in profile.reach.in_timed_call.items() for name in names}
