"""A benchmark's reach, from the trace of its imports and the trace of its calls."""

from collections.abc import Collection

from perfgate.changes.python.mentions import ANY
from perfgate.model.profile import MODULE, Reach
from perfgate.profiles.dependence import Dependence
from perfgate.profiles.program import Program
from perfgate.profiles.records import Trace

_UNSEEDED = {"urandom", "SystemRandom", "secrets", "uuid4", "uuid1", "default_rng", "Random", "getrandom"}
_SEEDED = {"random", "randint", "randrange", "choice", "choices", "shuffle", "sample", "uniform", "gauss"}


def of_imports(imports: Trace, suite_files: Collection[str]) -> Reach:
    """What matters to every benchmark in these files."""
    return _in_repository(_follow(imports, Trace(), suite_files, "").reach)


def of_listing(imports: Trace, suite_files: Collection[str]) -> Reach:
    """What decides which benchmarks there are: all that the suite defines, but no function's body."""
    dependence = _follow(imports, Trace(), suite_files, "")
    dependence.reach.listings = imports.sources.keys() & suite_files
    dependence.settle()
    return _in_repository(dependence.reach)


def of_benchmark(imports: Trace, calls: Trace, own_file: str, *, varies: bool, counts_imports: bool) -> Reach:
    reach = _follow(imports, calls, [own_file], own_file, varies or calls.drew_random, counts_imports).reach
    mentioned = reach.attributes.union(*reach.names.values())
    if not reach.varies and (mentioned & _UNSEEDED or (imports.drew_random and mentioned & _SEEDED)):
        reach = _follow(imports, calls, [own_file], own_file, True, counts_imports).reach
    return _in_repository(reach)


def _follow(
    imports: Trace,
    calls: Trace,
    suite_files: Collection[str],
    own_file: str,
    varies: bool = False,
    counts_imports: bool = False,
) -> Dependence:
    sources = imports.sources | calls.sources
    program = Program(sources, imports.modules | calls.modules, imports.ran)
    reach = imports.reach | calls.reach
    reach.own_file, reach.varies = own_file, varies
    reach.ran_on_import = {path: names - {MODULE} for path, names in imports.ran.items() if names - {MODULE}}
    reach.timed |= sources.keys() if counts_imports else set()
    dependence = Dependence(program, reach)
    for path in sources if imports.is_opaque or calls.is_opaque else ():
        dependence.use_name(path, ANY)
        reach.attributes.add(ANY)
    for home, names in [*imports.generated.items(), *calls.generated.items()]:
        reach.attributes |= names
        for name in names if home in sources else ():
            dependence.use_name(str(home), name)
    for path, functions in [*calls.ran.items(), *(imports.ran.items() if counts_imports else ())]:
        for function in functions:
            dependence.use_function(path, function)
    dependence.use_imports(suite_files)
    reach.effects = program.effects
    return dependence


def _in_repository(reach: Reach) -> Reach:
    """Without the files of a suite that lies outside, which no diff can touch."""
    for by_path in (reach.functions, reach.reached, reach.names, reach.ran_on_import, reach.effects):
        for path in [path for path in by_path if path.startswith("/")]:
            del by_path[path]
    reach.timed, reach.listings = (paths & reach.functions.keys() for paths in (reach.timed, reach.listings))
    reach.own_file *= reach.own_file in reach.functions
    return reach
