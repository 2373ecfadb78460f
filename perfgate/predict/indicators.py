"""The indicators of a change for a benchmark: Perphecy's eight, and those that its replication proposes."""

from collections.abc import Iterable
from typing import NamedTuple

from perfgate.changes.code import FunctionChange
from perfgate.changes.diff import Diff, FileChange
from perfgate.model.profile import Profile

_SUBSTANTIAL = 0.10


class _Sizes(NamedTuple):
    function: FunctionChange
    flux: int
    complexity: int
    coupling: int


class Indicators:
    def __init__(self, diff: Diff) -> None:
        self._by_path: dict[str, list[_Sizes]] = {}
        for file, function in diff.functions:
            self._by_path.setdefault(file.old_path, []).append(_sizes(file, function))
        sizes = [each for found in self._by_path.values() for each in found]
        self.shortfall = next((f"{file.path} {file.limit}" for file in diff.sources if file.limit), "")
        """Why the indicators may be too low."""
        self._overall = {
            "del_func": sum(each.function.kind == "deleted" for each in sizes),
            "new_func": sum(each.function.kind == "added" for each in sizes),
            "top_chg_len": _top(each.function.length_change for each in sizes),
            "flux": sum(file.flux() for file in diff.sources),
            "complexity_chg": _top(each.complexity for each in sizes),
            "coupling_chg": _top(each.coupling for each in sizes),
        }

    def of(self, profile: Profile | None, touched: int = 0) -> dict[str, float | None]:
        """Those that need a profile are None without one."""
        reached = [
            (each, profile.cost(path, each.function.name))
            for path in (profile.reach.functions.keys() & self._by_path.keys() if profile else ())
            for each in self._by_path[path]
            if profile and profile.reach.ran(path, each.function.name)
        ]
        changed = [(each.function, cost) for each, cost in reached if each.function.kind == "changed"]
        own = {
            "reached_del_func": sum(each.function.kind == "deleted" for each, _ in reached),
            "top_chg_by_call": _top(cost.share for _, cost in changed),
            "top_chg_by_call_10": _top(
                cost.share for each, cost in changed if each.length_change >= _SUBSTANTIAL
            ),
            "top_chg_by_work": _top(cost.work for _, cost in changed),
            "top_reached_chg_len": _top(each.length_change for each, _ in changed),
            "reached_flux": sum(each.flux for each, _ in reached),
            "reached_complexity_chg": _top(each.complexity for each, _ in reached),
            "reached_coupling_chg": _top(each.coupling for each, _ in reached),
            "touched": touched,
        }
        return {**self._overall, **(own if profile else dict.fromkeys(own))}


def _sizes(file: FileChange, function: FunctionChange) -> _Sizes:
    before, after = function.before, function.after
    if not (before and after):
        return _Sizes(function, file.flux(function), 0, 0)
    return _Sizes(
        function,
        file.flux(function),
        abs(after.complexity - before.complexity),
        abs(after.coupling - before.coupling),
    )


def _top(values: Iterable[float]) -> float:
    return round(max(values, default=0), 4)
