"""A benchmark's reach, from the trace of its imports and the trace of its calls."""

from collections.abc import Collection

from perfgate.model.profile import ANY, MODULE, Reach
from perfgate.tracers.python.dependence import Dependence
from perfgate.tracers.python.program import Program
from perfgate.tracers.python.records import TOO_DEEP, Trace

_UNSEEDED = {"urandom", "SystemRandom", "secrets", "uuid4", "uuid1", "default_rng", "Random", "getrandom"}
_SEEDED = {"random", "randint", "randrange", "choice", "choices", "shuffle", "sample", "uniform", "gauss"}


class Loaded:
    """A suite's files as imported. What follows from that alone is worked out once for all its benchmarks."""

    def __init__(self, imports: Trace, suite_files: Collection[str]) -> None:
        self._imports = imports
        self._suite_files = suite_files
        self._shared = self._follow(Trace(), Reach(), None)
        self.reach = _in_repository(self._shared.reach)

    def reach_of_listing(self) -> Reach:
        """What decides which benchmarks there are: all that the suite defines, but no function's body."""
        start = Reach(listings=self._imports.sources.keys() & self._suite_files)
        return _in_repository(self._follow(Trace(), start, self._shared).reach)

    def reach_of(self, calls: Trace, own_file: str, *, varies: bool, counts_imports: bool) -> Reach:
        timed = set(self._imports.sources | calls.sources) if counts_imports else set()
        if not (varies or calls.drew_random):
            reach = self._follow(calls, Reach(own_file=own_file, timed=timed), self._shared).reach
            mentioned = reach.attributes.union(*reach.names.values())
            if not (mentioned & _UNSEEDED or (self._imports.drew_random and mentioned & _SEEDED)):
                return _in_repository(reach)
        return _in_repository(
            self._follow(calls, Reach(own_file=own_file, timed=timed, varies=True), None).reach
        )

    def _follow(self, calls: Trace, start: Reach, shared: Dependence | None) -> Dependence:
        imports = self._imports
        sources = imports.sources | calls.sources
        program = Program(sources, imports.modules | calls.modules, imports.ran)
        start.ran_on_import = {
            path: names - {MODULE} for path, names in imports.ran.items() if names - {MODULE}
        }
        dependence = Dependence(program, start | imports.reach | calls.reach)
        if shared:
            dependence.inherit(shared, calls.ran)
        try:
            self._grow(dependence, program, calls, start.timed, is_inherited=bool(shared))
        except RecursionError:
            dependence.reach.gaps.add(TOO_DEEP)
        # Packages lean on each other unseen, so using one counts as using all that are loaded.
        uses_packages = (
            start.timed
            or calls.reach.timed
            or calls.ran_packages
            or program.uses_packages(dependence.relied_on)
        )
        loaded_packages = imports.distributions | calls.distributions if uses_packages else set()
        dependence.reach |= Reach(effects=program.effects, distributions=loaded_packages)
        return dependence

    def _grow(
        self, dependence: Dependence, program: Program, calls: Trace, timed: set[str], *, is_inherited: bool
    ) -> None:
        imports, sources, reach = self._imports, program.sources, dependence.reach
        for path in sources if imports.is_opaque or calls.is_opaque else ():
            dependence.use_name(path, ANY)
            reach.attribute_starts.add("")
        for home, names in [*imports.generated.items(), *calls.generated.items()]:
            reach.attributes |= names
            for name in names if home in sources else ():
                dependence.use_name(str(home), name)
        for path, functions in [
            *calls.ran.items(),
            *(each for each in imports.ran.items() if each[0] in timed),
        ]:
            for function in functions:
                dependence.use_function(path, function)
        loaded = [
            path
            for path in sources
            if not is_inherited or path not in imports.sources or MODULE in calls.ran.get(path, ())
        ]
        dependence.use_imports(loaded, self._suite_files)


def _in_repository(whole: Reach) -> Reach:
    """Without the files of a suite that lies outside, which no diff can touch."""
    reach = whole | Reach()
    for by_path in (reach.functions, reach.reached, reach.names, reach.ran_on_import, reach.effects):
        for path in [path for path in by_path if path.startswith("/")]:
            del by_path[path]
    reach.timed, reach.listings = (paths & reach.functions.keys() for paths in (reach.timed, reach.listings))
    reach.own_file *= reach.own_file in reach.functions
    return reach
