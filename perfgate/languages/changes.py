"""What changed between two versions of a source file, in whichever language."""

from typing import Literal, NamedTuple

from perfgate.languages.outline import Function, Outline, Statement
from perfgate.languages.python.edit import Edit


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


class ParsedChange(NamedTuple):
    code: CodeChange
    python: Edit | None = None
    """Both versions of a Python file, which selection examines branch by branch."""


def between(before: Outline, after: Outline) -> CodeChange:
    if before.whole and before.whole == after.whole:
        return CodeChange([], [], [])
    functions = []
    for name in after.functions | before.functions:
        old, new = before.functions.get(name), after.functions.get(name)
        if not (old and new and old.fingerprint == new.fingerprint):
            functions.append(FunctionChange(name, old, new))
    old_marks, new_marks = ([each.fingerprint for each in side.outside] for side in (before, after))
    if old_marks == new_marks:
        # Functions may have only changed places, or something between the definitions differs.
        if not functions and before.whole != after.whole:
            return CodeChange([], [Statement(after.whole, 1)], [])
        return CodeChange(functions, [], [])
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
