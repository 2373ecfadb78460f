"""Divides a slowdown among the changes that a benchmark runs into, and ranks them by their parts."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence

from msgspec.structs import replace

from perfgate.diff.diff import Diff
from perfgate.explanation.stacks import Call, FunctionKey, TimedStacks
from perfgate.model.explanation import ChangeKind
from perfgate.model.plan import Place
from perfgate.model.profile import MODULE
from perfgate.model.results import Suspect

_ELSEWHERE: FunctionKey = ("", "")
"""Stands for the changes that no stack shows, such as those to constants and data files."""
_LEAST_PART = 0.1
_STANDARD_ERRORS = 2


class Attribution:
    """Each sample belongs to the innermost change on its stack, but its extra calls to the change above."""

    def __init__(self, diff: Diff, suspects: Sequence[Suspect], base: TimedStacks, head: TimedStacks) -> None:
        self._base, self._head = base, head
        self._functions = {(file.path, function.name): (file, function) for file, function in diff.functions}
        self._suspects = list(suspects)
        self._others = [each for each in suspects if _key(each) not in self._functions]
        self.changed = self._functions.keys() | {(each.place.path, MODULE) for each in self._others}
        self._at_base, self._at_head = self._divide(base), self._divide(head)

    def calls(self, key: FunctionKey) -> tuple[float, float] | None:
        if self._base.calls and self._head.calls.get(key):
            return self._base.calls.get(key, 0), self._head.calls[key]
        return None

    def kind(self, key: FunctionKey) -> ChangeKind | None:
        """Of whichever of the two factors of its time grew more."""
        calls = self.calls(key)
        if self._is_on_one_side(key):
            return "new"
        if calls and not calls[0]:
            return "called more often"
        before, after = self._base.inside(key), self._head.inside(key)
        if not calls or after <= before:
            return None
        more = calls[1] / calls[0]
        # One that no sample caught at base took less than a sample's time there.
        slower = after / max(before, self._base.seconds / self._base.samples) / more
        return "called more often" if more > max(slower, 1.02) else "slower per call"

    def _is_on_one_side(self, key: FunctionKey) -> bool:
        return key in self._functions and self._functions[key][1].kind != "changed"

    def _divide(self, side: TimedStacks) -> dict[FunctionKey, float]:
        parts = defaultdict[FunctionKey, float](float)
        for calls, seconds in side.stacks.items():
            owners, taken = self._owners(calls), 0.0
            for key in owners:
                kept = max(self._part_at_the_old_rate(key) if side is self._head else 1.0, taken)
                parts[key] += seconds * (kept - taken)
                taken = kept
            parts[owners[-1] if owners and not self._others else _ELSEWHERE] += seconds * (1 - taken)
        return parts

    def _owners(self, calls: tuple[Call, ...]) -> list[FunctionKey]:
        """The changes on a stack, innermost first.

        A new or deleted function counts for a change that calls it, so that code which merely moved into a
        helper cancels out.
        """
        owners, is_under_a_change = [], False
        for key in (each.key for each in calls if each.is_own):
            is_changed = key in self.changed
            if is_changed and not (is_under_a_change and self._is_on_one_side(key)):
                owners.append(key)
            is_under_a_change = is_changed and key[1] != MODULE
        return owners[::-1]

    def _part_at_the_old_rate(self, key: FunctionKey) -> float:
        """A function is to blame for its own further calls only if a decorator, such as a cache, changed."""
        calls = self.calls(key)
        if not calls or calls[1] <= calls[0] or key not in self._functions or self._is_on_one_side(key):
            return 1.0
        file, function = self._functions[key]
        return 1.0 if file.changes_decorators(function) else calls[0] / calls[1]

    def ranked(self) -> list[Suspect]:
        """Those whose part stands out of the sampling noise come first. The rest keep their order."""
        explained = []
        known = {_key(each): each for each in self._suspects}
        for key, seconds in self._parts().items():
            if key in self._functions:
                file, function = self._functions[key]
                suspect = known.get(key) or Suspect(file.place(function), function.kind)
                explained.append((suspect, self._with_its_line(suspect, key, seconds)))
            elif candidates := self._likeliest_others(key):
                # Which of several it is, the stacks do not show.
                shown = seconds if len(candidates) == 1 else None
                explained.append((candidates[0], replace(candidates[0], seconds=shown)))
        first = {before.place: after for before, after in reversed(explained)}
        order = dict.fromkeys(each.place for each in [*(before for before, _ in explained), *self._suspects])
        rest = {each.place: each for each in self._suspects}
        return [self._with_text(first.get(place) or rest[place]) for place in order]

    def _parts(self) -> dict[FunctionKey, float]:
        """Largest first."""
        slowdown, parts = self._head.seconds - self._base.seconds, {}
        for key, after in self._at_head.items():
            before = self._at_base.get(key, 0.0)
            noise = math.sqrt(self._base.variance(before) + self._head.variance(after))
            if after - before > max(_LEAST_PART * slowdown, _STANDARD_ERRORS * noise):
                parts[key] = after - before
        return dict(sorted(parts.items(), key=lambda item: -item[1]))

    def _likeliest_others(self, key: FunctionKey) -> list[Suspect]:
        if key != _ELSEWHERE:
            return [each for each in self._others if each.place.path == key[0]]
        growth = defaultdict[str, float](float)
        for side, sign in ((self._base, -1), (self._head, 1)):
            for calls, seconds in side.stacks.items():
                for path in {each.path for each in calls}:
                    growth[path] += sign * seconds
        half = (self._head.seconds - self._base.seconds) / 2
        return sorted(self._others, key=lambda each: growth[each.place.path] < half)

    def _with_its_line(self, suspect: Suspect, key: FunctionKey, seconds: float) -> Suspect:
        """At the changed line that takes the most time, if any takes some."""
        file, function = self._functions[key]
        lines, edited = Counter[int](), file.edited_lines(function)
        for calls, spent in self._head.stacks.items():
            running = [each.line for each in calls if each.key == key and each.line in edited]
            lines.update(dict.fromkeys(running[-1:], spent))
        line = next((line for line, spent in lines.most_common(1) if spent > seconds / 4), suspect.place.line)
        place = Place(suspect.place.path, line, suspect.place.function)
        return replace(suspect, place=place, seconds=seconds, kind=self.kind(key), calls=self.calls(key))

    def _with_text(self, suspect: Suspect) -> Suspect:
        text = "" if suspect.is_gone else self._head.text(suspect.place.path, suspect.place.line)
        return replace(suspect, text=text)


def _key(suspect: Suspect) -> FunctionKey:
    return suspect.place.path, suspect.place.function
