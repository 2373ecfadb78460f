"""Which of the commits that landed unmeasured made a benchmark regress."""

from collections.abc import Callable

from perfgate.git import GitError
from perfgate.model.plan import Revision, Since
from perfgate.model.profile import Profile
from perfgate.selection.selector import Selector

_MOST_COMMITS = 500


def find(
    selector: Selector,
    since: Since,
    profile: Profile | None,
    has_regressed: Callable[[Revision], bool | None],
) -> str | None:
    """For a head that has regressed. `has_regressed` pairs a commit with `since`, and may not know."""
    candidates = _affecting(selector, since, profile)
    while len(candidates) > 1:
        middle = (len(candidates) - 1) // 2
        answer = has_regressed(candidates[middle])
        if answer is None:
            return None
        candidates = candidates[: middle + 1] if answer else candidates[middle + 1 :]
    return candidates[0].commit if candidates else None


def _affecting(selector: Selector, since: Since, profile: Profile | None) -> list[Revision]:
    """The commits up to head that can have moved it, oldest first. Empty if they are not all known."""
    head = selector.plan.head
    try:
        options = ("--first-parent", f"-{_MOST_COMMITS}", "--no-show-signature", "--format=%H %T %P")
        lines = selector.repo.text("log", *options, f"{since.commit}..{head.commit}", "--").splitlines()
    except GitError:
        return []
    commits = [line.split() for line in reversed(lines)]
    if not commits or commits[0][2:3] != [since.commit]:
        return []
    found, before = [], since.tree
    for commit, tree, *_ in commits:
        # From the later tree backwards, as the profile describes the latest.
        if not profile or selector.pair.profile_cache.analysis(tree, before).impacts(profile.reach):
            found.append(Revision(commit, tree))
        before = tree
    return found
