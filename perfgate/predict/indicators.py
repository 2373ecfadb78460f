"""Perphecy's eight indicators, for one change and one benchmark."""

from perfgate.changes.diff import Diff, FunctionChange
from perfgate.model.profile import Profile

_SUBSTANTIAL = 0.10


class Indicators:
    def __init__(self, diff: Diff) -> None:
        self._by_path: dict[str, list[FunctionChange]] = {}
        for file, function in diff.functions:
            self._by_path.setdefault(file.old_path, []).append(function)
        functions = [function for _, function in diff.functions]
        self._deleted = sum(function.kind == "deleted" for function in functions)
        self._added = sum(function.kind == "added" for function in functions)
        self._top_length_change = max((function.length_change for function in functions), default=0.0)

    def of(self, profile: Profile | None) -> dict[str, float | None]:
        """In the paper's order. Those that need a profile are None without one."""
        reached = [
            (function, profile.cost(path, function.name))
            for path in (profile.reach.functions.keys() & self._by_path.keys() if profile else ())
            for function in self._by_path[path]
            if profile and profile.reach.ran(path, function.name)
        ]
        changed = [(function, cost) for function, cost in reached if function.kind == "changed"]

        def top(values: list[float]) -> float | None:
            return round(max(values, default=0), 4) if profile else None

        return {
            "del_func": self._deleted,
            "new_func": self._added,
            "reached_del_func": top([sum(function.kind == "deleted" for function, _ in reached)]),
            "top_chg_by_call": top([cost.share for _, cost in changed]),
            "top_chg_by_call_10": top([cost.share for f, cost in changed if f.length_change >= _SUBSTANTIAL]),
            "top_chg_by_work": top([cost.work for _, cost in changed]),
            "top_chg_len": round(self._top_length_change, 4),
            "top_reached_chg_len": top([function.length_change for function, _ in changed]),
        }
