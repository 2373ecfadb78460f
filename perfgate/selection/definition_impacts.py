"""Where a change to a C, C++, Rust, Go or JavaScript file meets what a benchmark runs or uses."""

import fnmatch
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache

from perfgate.diff import kinds
from perfgate.diff.diff import FileChange
from perfgate.languages import definitions
from perfgate.languages.definitions import Definition, Parsed
from perfgate.model.plan import Place
from perfgate.model.profile import Reach
from perfgate.selection.impact import Impact


def is_compiled(file: FileChange, reach: Reach) -> bool:
    """Whether the profile can judge a file by its definitions."""
    return not file.is_link and any(
        reach.compiles(path, definitions.language_of(path)) for path in file.paths
    )


def impacts(file: FileChange, reach: Reach) -> Iterator[Impact]:
    is_used = file.old_path in reach.functions
    parsed = [definitions.parse(file.path, text) for text in file.contents or ()] if file.code else []
    if not (parsed and parsed[0] and parsed[1]):
        if is_used or not kinds.is_test(file.path):
            yield Impact(
                Place(file.path), f"{file.verb} and {file.trouble}, and may be part of the benchmark"
            )
        return
    if is_used and not file.in_place:
        yield Impact(Place(file.path), f"{file.verb}, and the benchmark uses it")
    gone, new, is_rearranged = _difference(parsed[0], parsed[1])
    use = _Use(file, reach)
    before = {each.name: each for each in gone if each.name}
    after = {each.name: each for each in new if each.name}
    found = [use.of_old(each, after.get(each.name)) for each in gone]
    found += [use.of_new(each, before.get(each.name)) for each in new]
    yield from {
        (impact.place.function or impact.place.line): impact for impact in found[::-1] if impact
    }.values()
    if is_rearranged and (is_used or definitions.is_header(file.path)):
        yield Impact(Place(file.path), "was rearranged, and the order may matter", is_in_code=True)


@lru_cache(maxsize=256)
def _difference(old: Parsed, new: Parsed) -> tuple[list[Definition], list[Definition], bool]:
    """The definitions that only one side has, and whether anything else differs that could matter."""
    marks = [Counter(each.fingerprint for each in side.definitions) for side in (old, new)]
    lost, gained = marks[0] - marks[1], marks[1] - marks[0]
    orders = [
        [
            each.fingerprint
            for each in side.definitions
            if each.kind != "function" and each.fingerprint not in lost and each.fingerprint not in gained
        ]
        for side in (old, new)
    ]
    is_unexplained = not (lost or gained) and old.fingerprint != new.fingerprint
    return (
        [each for each in old.definitions if each.fingerprint in lost],
        [each for each in new.definitions if each.fingerprint in gained],
        orders[0] != orders[1] or is_unexplained,
    )


class _Use:
    def __init__(self, file: FileChange, reach: Reach) -> None:
        self._file = file
        self._reach = reach
        self._is_used = file.old_path in reach.functions

    def of_old(self, old: Definition, new: Definition | None) -> Impact | None:
        place = Place(self._file.path, _first_difference(old, new), old.name)
        verb = "changed" if new else "was deleted" if old.kind == "function" else "was removed"
        if self._reach.ran(self._file.old_path, old.name):
            why: str | None = "the benchmark runs it"
        elif old.name in self._reach.names.get(self._file.old_path, ()):
            why = "the benchmark may run it unseen" if old.kind == "function" else "the benchmark runs it"
        else:
            # Without a method, even one that is never called, a type may no longer fit an interface.
            is_method_lost = not new and len(old.defines) > 1
            why = self._why_it_matters(old) if old.kind != "function" or is_method_lost else None
        return Impact(place, f"{verb}, and {why}", is_in_code=True) if why else None

    def of_new(self, new: Definition, old: Definition | None) -> Impact | None:
        # A new body for a function that does not run changes nothing. A new signature can draw calls.
        if old and new.kind == old.kind == "function" and new.signature == old.signature:
            return None
        why = self._why_it_matters(new)
        what = f"{'changed' if old else 'was added'}, and {why}"
        return (
            Impact(Place(self._file.path, new.line, new.name), what, not old, is_in_code=True)
            if why
            else None
        )

    def _why_it_matters(self, each: Definition) -> str | None:
        path = self._file.path
        if each.kind == "action" and (self._is_used or not kinds.is_test(path)):
            return "it may run without being called"
        if each.is_private and not self._is_used:
            return None
        # A new header does nothing until another file includes it.
        if each.kind == "directive" and (self._is_used or (self._file.before and not kinds.is_test(path))):
            return "it can change what the benchmark's code means"
        is_named = not each.defines.isdisjoint(self._reach.words) or any(
            fnmatch.filter(each.defines, pattern) for pattern in self._reach.word_patterns
        )
        # Each program has a `main` of its own.
        return "the benchmark uses that name" if is_named and each.defines != {"main"} else None


def _first_difference(old: Definition, new: Definition | None) -> int:
    if not new:
        return old.line
    known = {mark for mark, _ in old.as_function().statements}
    return next((line for mark, line in new.as_function().statements if mark not in known), new.line)
