"""A benchmark that the change edits is compared with one version of itself on both sides."""

import posixpath
import re
from collections.abc import Iterator

from msgspec.structs import replace

from perfgate.measure.contest import Contest
from perfgate.measure.harness import Placement
from perfgate.model.config import Suite
from perfgate.model.profile import Profile
from perfgate.model.text import lies_in
from perfgate.pipeline.sides import Sides
from perfgate.predict.touches import Contact

_BENCHMARK_FOLDER = re.compile(
    r"(^|[/_.-])(bench|perf(ormance)?([/_.-]|$)|tests?([/_.-]|$)|asv)", re.IGNORECASE
)


class Edit:
    """What a change does to one benchmark's own code, as opposed to the code that it measures."""

    def __init__(
        self, contest: Contest, profile: Profile | None, contact: Contact, modules: set[str]
    ) -> None:
        base, head = contest.placements
        assert base and head
        self._contest, self._base, self._head = contest, base, head
        if base.suite.command:
            words = re.findall(r"[^\s'\";&|<>()=]+", f"{base.suite.command} {head.suite.command}")
            named = {posixpath.normpath(word) for word in words}
            named |= {f"{word.replace('.', '/')}.py" for word in words}  # python -m
            own = named & contact.diff.by_path.keys()
            used = profile.reach.functions.keys() if profile else set()
            # A script that uses nothing else of the repository is itself the thing measured.
            self._paths = {path for path in own if _BENCHMARK_FOLDER.search(path)} if used - named else set()
        else:
            folders = [path for path in base.suite.paths + head.suite.paths if _BENCHMARK_FOLDER.search(path)]
            own = self._paths = {
                path
                for path in contact.diff.by_path
                if path in modules or any(lies_in(path, folder) for folder in folders)
            }
            # So is a compiled program that uses nothing else of it.
            if profile and profile.reach.compiled and profile.reach.functions.keys() <= modules:
                self._paths = set()
        touched = (
            {t.place.path for t in contact.touches(profile.reach) if not t.is_addition} if profile else own
        )
        self._command_changed = _workload(_renamed(base.suite, contact)) != _workload(head.suite)
        self.is_edited = self._command_changed or bool(own & touched)
        self.is_separable = self._command_changed or bool(self._paths & touched)

    def variants(self, sides: Sides) -> Iterator[tuple[Contest, str]]:
        """Base's version first, so that a change cannot ease its own test."""
        contest, base, head = self._contest, self._base, self._head
        old, new = contest.modules
        grafted = _with_benchmark_of(head, base, sides, self._paths)
        yield Contest(contest.name, (base, grafted), (old, old), contest.policy), "base"
        grafted = _with_benchmark_of(base, head, sides, self._paths)
        yield Contest(contest.name, (grafted, head), (new, new), contest.policy), "head"


def _workload(suite: Suite) -> tuple[object, ...]:
    return suite.harness, (suite.command or "").split(), suite.args


def _renamed(suite: Suite, contact: Contact) -> Suite:
    command = suite.command
    for file in contact.diff.files if command else ():
        command = (command or "").replace(file.old_path, file.path)
    return replace(suite, command=command)


def _with_benchmark_of(placement: Placement, donor: Placement, sides: Sides, paths: set[str]) -> Placement:
    suite = replace(donor.suite, env=placement.suite.env)
    return Placement(sides.graft(placement.side, donor.side, paths), placement.name, suite)
