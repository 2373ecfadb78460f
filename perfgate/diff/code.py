"""What changed between two versions of a source file, in whichever language."""

from functools import lru_cache
from typing import Literal, NamedTuple

from perfgate.diff import kinds
from perfgate.languages import by_lizard, definitions
from perfgate.languages.outline import EMPTY, Function, Outline, Statement
from perfgate.languages.python import outline as python
from perfgate.languages.python.edit import Edit
from perfgate.languages.python.source import analyse
from perfgate.languages.python.strip_bodies import edit_of


class FunctionChange(NamedTuple):
    name: str
    before: Function | None
    after: Function | None

    @property
    def kind(self) -> Literal["added", "deleted", "changed"]:
        return "changed" if self.before and self.after else "added" if self.after else "deleted"

    @property
    def line(self) -> int:
        """The first line that differs, at head if the function is still there."""
        if self.before and self.after:
            old = {mark for mark, _ in self.before.statements}
            return next((line for mark, line in self.after.statements if mark not in old), self.after.line)
        return self.after.line if self.after else self.before.line if self.before else 0

    @property
    def length_change(self) -> float:
        if self.before and self.after:
            return abs(self.after.length - self.before.length) / max(self.before.length, 1)
        return 0.0


class CodeChange(NamedTuple):
    functions: list[FunctionChange]
    added_outside: list[Statement]
    removed_outside: list[Statement]


class Analysis(NamedTuple):
    """Empty if a version does not parse."""

    code: CodeChange | None = None
    python: Edit | None = None


def is_source(path: str) -> bool:
    return bool(kinds.is_python(path) or definitions.language_of(path) or by_lizard.knows(path))


@lru_cache(maxsize=256)
def outline_of(path: str, source: bytes) -> Outline | None:
    if definitions.language_of(path):
        parsed = definitions.parse(path, source)
        return parsed.outline() if parsed else None
    if not kinds.is_python(path):
        return by_lizard.outline(path, source)
    try:
        return python.outline(analysed, {}) if (analysed := analyse(source)) else None
    except RecursionError:
        return None


@lru_cache(maxsize=256)
def analysis_of(path: str, old: bytes, new: bytes) -> Analysis:
    """Cached, as the diffs of one check have many edits in common."""
    if definitions.language_of(path):
        was, now = definitions.parse(path, old), definitions.parse(path, new)
        return Analysis(_compare(was.outline(now), now.outline(was))) if was and now else Analysis()
    if not kinds.is_python(path):
        before, after = (outline_of(path, text) if text else EMPTY for text in (old, new))
        return Analysis(_compare(before, after)) if before and after else Analysis()
    try:
        if not (edit := edit_of(old, new)):
            return Analysis()
        return Analysis(
            _compare(*(python.outline(side, edit.untouched) for side in (edit.old, edit.new))), edit
        )
    except RecursionError:
        return Analysis()


def _compare(before: Outline, after: Outline) -> CodeChange:
    if before.whole and before.whole == after.whole:
        return CodeChange([], [], [])
    functions = [
        FunctionChange(name, old, new)
        for name in after.functions | before.functions
        for old, new in [(before.functions.get(name), after.functions.get(name))]
        if not (old and new and old.fingerprint == new.fingerprint)
    ]
    old_marks, new_marks = ([each.fingerprint for each in side.outside] for side in (before, after))
    if old_marks == new_marks:
        # Functions may have only changed places, or something between the definitions differs.
        is_unexplained = not functions and before.whole != after.whole
        return CodeChange(functions, [Statement(after.whole, 1)] * is_unexplained, [])
    old_set, new_set = set(old_marks), set(new_marks)
    added = [each for each in after.outside if each.fingerprint not in old_set]
    removed = [each for each in before.outside if each.fingerprint not in new_set]
    if not (added or removed):
        # The same statements, reordered or repeated: point at the first that is out of step.
        index = next(
            (i for i, pair in enumerate(zip(old_marks, new_marks, strict=False)) if len(set(pair)) > 1), -1
        )
        added, removed = [after.outside[index]], [before.outside[index]]
    return CodeChange(functions, added, removed)
