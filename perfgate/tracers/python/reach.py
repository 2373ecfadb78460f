"""A benchmark's reach, from what was seen of its imports and of its calls. Nothing here is inferred."""

from collections.abc import Collection

from perfgate.model.profile import ANY, Reach
from perfgate.probe.package_use import PROJECT
from perfgate.tracers.python.places import Places
from perfgate.tracers.python.records import Observed

_ALWAYS_LOADED = {"_distutils_hack"}
"""By setuptools, into every Python that has it."""


class Loaded:
    """A suite's files as imported, which its benchmarks share."""

    def __init__(
        self, imports: Observed, places: Places, own_file: str = "", harness_packages: Collection[str] = ()
    ) -> None:
        """In `own_file`, which defines the benchmarks, a harness seeks only them and named hooks."""
        self._imports = imports
        self._places = places
        self._own_file = own_file
        self._harness_packages = harness_packages
        self.reach = self.reach_of(Observed())

    def reach_of(self, calls: Observed, *, varies: bool = False, counts_imports: bool = False) -> Reach:
        imports = self._imports
        reach = imports.reach | calls.reach | Reach(is_observed=True, varies=varies)
        reach.distributions = self._places.distributions(self._modules_in_use(calls) - _ALWAYS_LOADED)
        if counts_imports:
            reach.timed = set(reach.functions)
        # An extension can read a module's dictionary without asking the module.
        has_extension = any(name.endswith((".so", ".pyd")) for name in reach.built)
        listed = (imports.listed_by_harness | calls.listed_by_harness) - {self._own_file}
        for path in reach.functions.keys() if has_extension else listed & reach.functions.keys():
            reach.looked_up.setdefault(path, set()).add(ANY)
        return _in_repository(reach)

    def _modules_in_use(self, calls: Observed) -> set[str]:
        """The top-level ones that the project imports or runs, and those that they import in turn.

        The harness and the plug-ins that it loads count only if their code runs inside the timed call.
        """
        found, waiting = set[str](), [PROJECT, *calls.timed_packages]
        while waiting:
            if (user := waiting.pop()) not in found:
                found.add(user)
                used = {*self._imports.uses.get(user, ()), *calls.uses.get(user, ())}
                waiting += (module for module in used if module.lstrip("_") not in self._harness_packages)
        return found & (self._imports.modules | calls.modules)


def _in_repository(reach: Reach) -> Reach:
    """Without the files of a suite that lies outside, which no diff can touch."""
    for by_path in (
        *(reach.functions, reach.reached, reach.ran_on_import, reach.looked_up),
        *(reach.in_timed_call, reach.reached_in_timed_call),
    ):
        for path in [path for path in by_path if path.startswith("/")]:
            del by_path[path]
    reach.timed &= reach.functions.keys()
    return reach
