"""The indicators of a change for a benchmark: Perphecy's eight, and those that its replication proposes."""

from collections.abc import Iterable
from typing import NamedTuple

from perfgate.diff.diff import Diff, FileChange
from perfgate.languages.changes import FunctionChange
from perfgate.model.profile import Cost, Profile
from perfgate.selection.analysis_cache import AnalysisCache

_SUBSTANTIAL = 0.10


class _FunctionSizes(NamedTuple):
    """The sizes of one function's change."""

    name: str
    kind: str
    length: float
    flux: int
    complexity: int
    coupling: int


class _FileSizes(NamedTuple):
    flux: int
    functions: list[_FunctionSizes]


class Indicators:
    def __init__(self, diff: Diff, analysis_cache: AnalysisCache | None = None) -> None:
        sources = [file for file in diff.files if file.is_source]
        cached = {
            file: sizes
            for file in sources
            if analysis_cache and (sizes := analysis_cache.read(file.key, _FileSizes))
        }
        fresh = {
            file: _file_sizes(file) for file in diff.survey([file for file in sources if file not in cached])
        }
        for file, sizes in fresh.items():
            if analysis_cache and file.contents:
                analysis_cache.write(file.key, sizes)
        self.shortfall = next((f"{file.path} {file.limit}" for file in fresh if file.limit), "")
        """Why the indicators may be too low."""
        self._by_path: dict[str, list[_FunctionSizes]] = {}
        for file, sizes in (cached | fresh).items():
            self._by_path.setdefault(file.old_path, []).extend(sizes.functions)
        functions = [each for found in self._by_path.values() for each in found]
        self._overall = {
            "del_func": sum(each.kind == "deleted" for each in functions),
            "new_func": sum(each.kind == "added" for each in functions),
            "top_chg_len": _top(each.length for each in functions),
            "flux": sum(each.flux for each in (cached | fresh).values()),
            "complexity_chg": _top(each.complexity for each in functions),
            "coupling_chg": _top(each.coupling for each in functions),
        }

    def of(self, profile: Profile | None, touched: int = 0) -> dict[str, float | None]:
        """Those that need a profile are None without one."""
        reached = self._reached(profile) if profile else []
        changed = [(each, cost) for each, cost in reached if each.kind == "changed"]
        own = {
            "reached_del_func": sum(each.kind == "deleted" for each, _ in reached),
            "top_chg_by_call": _top(cost.share for _, cost in changed),
            "top_chg_by_call_10": _top(cost.share for each, cost in changed if each.length >= _SUBSTANTIAL),
            "top_chg_by_work": _top(cost.work for _, cost in changed),
            "top_reached_chg_len": _top(each.length for each, _ in changed),
            "reached_flux": sum(each.flux for each, _ in reached),
            "reached_complexity_chg": _top(each.complexity for each, _ in reached),
            "reached_coupling_chg": _top(each.coupling for each, _ in reached),
            "touched": touched,
        }
        return {**self._overall, **(own if profile else dict.fromkeys(own))}

    def _reached(self, profile: Profile) -> list[tuple[_FunctionSizes, Cost]]:
        ran = profile.reach.functions
        return [
            (each, profile.cost(path, each.name))
            for path in ran.keys() & self._by_path.keys()
            for each in self._by_path[path]
            if each.name in ran[path]
        ]


def _file_sizes(file: FileChange) -> _FileSizes:
    functions = file.code.functions if file.code else []
    return _FileSizes(file.flux(), [_function_sizes(file, each) for each in functions])


def _function_sizes(file: FileChange, function: FunctionChange) -> _FunctionSizes:
    before, after = function.before, function.after
    complexity, coupling = (
        (abs(after.complexity - before.complexity), abs(after.coupling - before.coupling))
        if before and after
        else (0, 0)
    )
    return _FunctionSizes(
        function.name, function.kind, function.length_change, file.flux(function), complexity, coupling
    )


def _top(values: Iterable[float]) -> float:
    return round(max(values, default=0), 4)
