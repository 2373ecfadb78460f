"""Where a change to a file in a language other than Python meets what a benchmark runs or uses."""

import fnmatch
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache

from perfgate.diff import kinds
from perfgate.diff.diff import Diff, FileChange
from perfgate.languages import definitions
from perfgate.languages.definitions import Definition, Parsed
from perfgate.languages.table import is_python
from perfgate.model.plan import Place
from perfgate.selection.dependencies import Definitions
from perfgate.selection.impact import Impact


def impacts(diff: Diff, used: Definitions) -> Iterator[Impact]:
    if used.compiled:
        for file in diff.read(filter(used.compiles, diff.files)):
            yield from _by_definitions(file, used)
    outlined = used.covered | used.functions.keys() if used.is_sampled else used.covered
    for file in diff.read(diff.among(outlined)):
        if not is_python(file.path):
            yield from _by_outline(file, used)


def _by_outline(file: FileChange, used: Definitions) -> Iterator[Impact]:
    """Where only the functions that ran are known, everything outside a function counts."""
    if not (file.code and file.in_place):
        yield Impact(Place(file.path), f"{file.verb}, and the benchmark uses it")
        return
    for function in file.code.functions:
        # Older profiles name a method of TypeScript without its class.
        names = {function.name, function.name.rpartition(".")[2]}
        if not names.isdisjoint(used.functions.get(file.old_path, ())):
            verb = "changed" if function.kind == "changed" else f"was {function.kind}"
            yield Impact(file.place(function), f"{verb}, and the benchmark runs it", is_in_code=True)
        elif function.kind != "changed":
            what = f"was {function.kind}, and can change what the benchmark calls"
            yield Impact(file.place(function), what, is_addition=True, is_in_code=True, is_screenable=True)
    for statement in (file.code.added_outside + file.code.removed_outside)[:1]:
        yield Impact(
            Place(file.path, statement.line),
            "changed outside any function, and the benchmark uses the file",
            is_screenable=True,
        )


def _by_definitions(file: FileChange, used: Definitions) -> Iterator[Impact]:
    is_used = file.old_path in used.functions
    parsed = [definitions.parse(file.path, text) for text in file.contents or ()] if file.code else []
    if not (parsed and parsed[0] and parsed[1]):
        if is_used or not kinds.is_test(file.path):
            yield Impact(
                Place(file.path), f"{file.verb} and {file.why_unparsed}, and may be part of the benchmark"
            )
        return
    if is_used and not file.in_place:
        yield Impact(Place(file.path), f"{file.verb}, and the benchmark uses it")
    gone, new, is_rearranged = _difference(parsed[0], parsed[1], _is_dynamic(file))
    judge = _FileImpacts(file, used)
    before = {each.name: each for each in gone if each.name}
    after = {each.name: each for each in new if each.name}
    found = [judge.of_old(each, after.get(each.name)) for each in gone]
    found += [judge.of_new(each, before.get(each.name)) for each in new]
    # One impact for each definition. Going backwards lets the first replace the later ones.
    by_place = {impact.place.function or impact.place.line: impact for impact in reversed(found) if impact}
    yield from by_place.values()
    if is_rearranged and (is_used or definitions.is_header(file.path)):
        yield Impact(
            Place(file.path), "was rearranged, and the order may matter", is_in_code=True, is_screenable=True
        )


def _is_dynamic(file: FileChange) -> bool:
    """Whether code can get at any definition of a loaded file without naming it."""
    return definitions.language_of(file.path) == "javascript"


@lru_cache(maxsize=256)
def _difference(
    old: Parsed, new: Parsed, orders_functions: bool
) -> tuple[list[Definition], list[Definition], bool]:
    """The definitions that only one side has, and whether anything else differs that could matter."""
    marks = [Counter(each.fingerprint for each in side.definitions) for side in (old, new)]
    lost, gained = marks[0] - marks[1], marks[1] - marks[0]
    orders = [
        [
            each.fingerprint
            for each in side.definitions
            if (orders_functions or each.kind != "function")
            and each.fingerprint not in lost
            and each.fingerprint not in gained
        ]
        for side in (old, new)
    ]
    is_unexplained = not (lost or gained) and old.fingerprint != new.fingerprint
    return (
        [each for each in old.definitions if each.fingerprint in lost],
        [each for each in new.definitions if each.fingerprint in gained],
        orders[0] != orders[1] or is_unexplained,
    )


class _FileImpacts:
    """The impact on one benchmark of each definition that differs in one file."""

    def __init__(self, file: FileChange, used: Definitions) -> None:
        self._file = file
        self._used = used
        self._is_used = file.old_path in used.functions
        self._counts_whole = self._is_used and _is_dynamic(file)
        """Any change outside the bodies of its functions is an impact."""

    def of_old(self, old: Definition, new: Definition | None) -> Impact | None:
        place = Place(self._file.path, _first_difference(old, new), old.name)
        verb = "changed" if new else "was deleted" if old.kind == "function" else "was removed"
        if old.name in self._used.functions.get(self._file.old_path, ()):
            return Impact(place, f"{verb}, and the benchmark runs it", is_in_code=True)
        if old.name in self._used.names.get(self._file.old_path, ()):
            return Impact(place, f"{verb}, and the benchmark may run it unseen", is_in_code=True)
        if old.name in self._used.ran_on_import.get(self._file.old_path, ()):
            what = f"{verb}, and may run while the benchmark is built or loaded"
            return Impact(place, what, is_in_code=True, is_screenable=True)
        # Without a method, even one that is never called, a type may no longer fit an interface.
        is_missed = not new and (len(old.defines) > 1 or self._counts_whole)
        why = self._why_it_matters(old) if old.kind != "function" or is_missed else None
        return Impact(place, f"{verb}, and {why}", is_in_code=True, is_screenable=True) if why else None

    def of_new(self, new: Definition, old: Definition | None) -> Impact | None:
        # A new body for a function that does not run changes nothing. A new signature can draw calls.
        if old and new.kind == old.kind == "function" and new.signature == old.signature:
            return None
        why = self._why_it_matters(new)
        what = f"{'changed' if old else 'was added'}, and {why}"
        return (
            Impact(
                Place(self._file.path, new.line, new.name),
                what,
                is_addition=not old,
                is_in_code=True,
                is_screenable=True,
            )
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
        is_named = not each.defines.isdisjoint(self._used.words) or any(
            fnmatch.filter(each.defines, pattern) for pattern in self._used.word_patterns
        )
        # Each program has a `main` of its own.
        if is_named and each.defines != {"main"}:
            return "the benchmark uses that name"
        return "the benchmark loads this file" if self._counts_whole else None


def _first_difference(old: Definition, new: Definition | None) -> int:
    if not new:
        return old.line
    known = {mark for mark, _ in old.as_function().statements}
    return next((line for mark, line in new.as_function().statements if mark not in known), new.line)
