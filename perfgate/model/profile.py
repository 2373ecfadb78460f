"""What a benchmark was seen to depend on. Paths are relative to the repository."""

from collections.abc import Iterable, Iterator
from typing import Any, Literal

from msgspec import Struct, msgpack
from msgspec.structs import astuple, replace

MODULE = "<module>"
"""Stands for a file's code outside any function."""
ANY = "*"
"""Among the names that are used, stands for all in a file or a class."""
INSTALLED_METADATA = "*-info"
"""As the last part of a listed folder: only the metadata of packages was looked for in it."""


class Reach(Struct, kw_only=True, omit_defaults=True):
    """The stored form of what a benchmark depends on."""

    functions: dict[str, set[str]] = {}
    """Each source file that was loaded or used, with its functions that ran after the import."""
    reached: dict[str, set[str]] = {}
    """By file, the positions of the forks that were reached, and the names of functions that count whole."""
    names: dict[str, set[str]] = {}
    """By file in a language other than Python, the definitions that its code uses."""
    # Only profiles that are not `is_observed` have these. They are kept so that those open whole.
    attributes: set[str] = set()
    attribute_starts: set[str] = set()
    members: set[str] = set()
    member_starts: set[str] = set()
    effects: dict[str, dict[str, int]] = {}
    listings: set[str] = set()
    own_file: str = ""

    ran_on_import: dict[str, set[str]] = {}
    """By file, the functions that ran while the suite was loaded."""
    timed: set[str] = set()
    """Files whose import is part of what is measured."""
    varies: bool = False
    """Two runs may take different paths, so branches are not told apart."""
    distributions: set[str] = set()
    """The installed packages that its code imports or runs, and those that they import."""
    missing: set[str] = set()
    """Top-level modules that it looked for in vain."""
    opened: set[str] = set()
    """Files read as data, or looked for in vain."""
    probed: set[str] = set()
    """Paths of which only the existence was tested."""
    listed: set[str] = set()
    imports: set[str] = set()
    """Module names asked for, found or not: a new file can take one over."""
    built: set[str] = set()
    """Products of the build that were used. Their sources are unknown."""
    built_digests: dict[str, str] = {}
    """Of those products, where they are all scripts or data. If a build makes the same, no source matters."""
    gaps: set[str] = set()
    """Why code may have run unseen."""
    unwatched: bool = False
    """The kernel did not report the files opened, so those of untraced code are unknown."""
    compiled: dict[str, set[str]] = {}
    """By language other than Python: the files, `folders/` or `*` that are judged by their definitions."""
    words: set[str] = set()
    """The names that its code in those languages uses, directly or through other definitions."""
    word_patterns: set[str] = set()
    """The same for names that it puts together."""
    inputs: set[str] = set()
    """Other files that its build reads."""
    covered: set[str] = set()
    """Files in further languages, of which a user's profile tells the functions that ran."""
    partial: str = ""
    """Why changes to files outside these count too."""
    evidence: Literal["", "sampled", "static"] = ""
    """What a predictor has to go by in code that was not traced."""
    is_observed: bool = False
    """The fields below were recorded. Without them, any change to a loaded Python file's code counts."""
    in_timed_call: dict[str, set[str]] = {}
    """By file, the functions that ran inside a timed call. The rest of `functions` ran around it."""
    reached_in_timed_call: dict[str, set[str]] = {}
    """The part of `reached` that those calls reached."""
    in_first_call: dict[str, set[str]] = {}
    reached_in_first_call: dict[str, set[str]] = {}
    """The same two for the first call of a process, in the files where it ran more than the timed calls."""
    looked_up: dict[str, set[str]] = {}
    """By file, the names that any code asked its module for, found or not. ANY if its members were listed."""
    reads_docstrings: bool = False
    reads_bytecode: bool = False
    """Code that ran reads the instructions of functions, as a JIT does, so bodies matter without running."""
    build: Literal["", "none", "watched"] = ""
    """Whether its side had no build, or one whose every read was seen. If neither, each build file counts."""
    read_by_build: set[str] = set()
    """The files that a watched build read, but for sources in languages other than Python."""
    build_distributions: set[str] = set()
    """The installed packages that this build imported, and ANY if it installs dependencies itself."""
    unbuilt_extension: str = ""
    """A source file of an extension that the project has, if its side's build made no extension."""
    pytest_settings: set[str] = set()
    """Files in which pytest looked for its settings. They are in `opened` only if other code opens them."""

    def ran(self, path: str, function: str) -> bool:
        return function in self.functions.get(path, ())

    def compiles(self, path: str, language: str | None) -> bool:
        """Whether a file is judged by its definitions."""
        return is_among(path, self.compiled.get(language or "", set()))

    def __or__(self, other: "Reach") -> "Reach":
        return Reach(
            **{name: _union(getattr(self, name), getattr(other, name)) for name in self.__struct_fields__}
        )

    def __sub__(self, other: "Reach") -> "Reach":
        """What must be stored, where `other` is stored already."""
        return Reach(
            **{name: _rest(getattr(self, name), getattr(other, name)) for name in self.__struct_fields__}
        )


def is_among(path: str, places: set[str]) -> bool:
    """Whether a file is one of some files, lies directly in one of some `folders/`, or is matched by `*`."""
    return not places.isdisjoint((ANY, path, f"{path.rpartition('/')[0]}/"))


def _union(first: Any, second: Any) -> Any:
    if isinstance(first, dict):
        return {
            key: _union(first.get(key, second.get(key)), second.get(key, first.get(key)))
            for key in first | second
        }
    return first | second if isinstance(first, set) else first or second


def _rest(whole: Any, part: Any) -> Any:
    if isinstance(whole, dict):
        return {
            key: _rest(value, (part or {}).get(key))
            for key, value in whole.items()
            if value != (part or {}).get(key)
        }
    return whole - part if isinstance(whole, set) and part else whole


class Cost(Struct, array_like=True):
    """A function's own part in one warm call of a benchmark."""

    work: int = 0
    """Instructions, statements or blocks run. In Python, lines plus calls to code outside the repository."""
    share: float = 0.0
    line: int = 1


class Profile(Struct, kw_only=True, omit_defaults=True):
    module: str = ""
    """The file that defines the benchmark, as its harness names it."""
    reach: Reach
    costs: dict[str, dict[str, Cost]] = {}
    seconds: float = 0.0
    """One untraced call."""
    skip: str | None = None
    """The harness's reason for skipping it."""
    is_uneven: bool = False
    """Later calls took paths that the warm one did not, so a few calls do not stand for all."""
    runs_for_fixed_time: bool = False
    """On a slower machine it does less, instead of taking longer."""

    def cost(self, path: str, function: str) -> Cost:
        return self.costs.get(path, {}).get(function) or Cost()

    def add(self, other: "Profile") -> None:
        """Take in the profile of another language in the same run."""
        self.reach, self.costs = self.reach | other.reach, self.costs | other.costs

    @property
    def work(self) -> int:
        return sum(cost.work for costs in self.costs.values() for cost in costs.values())


class Inventory(Struct, kw_only=True, omit_defaults=True):
    """The benchmarks of a suite, and what it took to list them."""

    modules: dict[str, str] = {}
    """Each benchmark's name, with its file."""
    broken: dict[str, str] = {}
    """Each file that failed to load, with its output."""
    skipped: dict[str, str] = {}
    """Each file that skipped itself, with its reason."""
    left_out: list[str] = []
    """The files that were not loaded, each by what the names of its benchmarks begin with."""
    prefixes: list[str] = []
    """The same for all its files, if any was left out."""
    reach: Reach

    @property
    def listed(self) -> tuple[dict[str, str], ...]:
        return self.modules, self.broken, self.skipped


class Snapshot(Struct, kw_only=True):
    """Profiles of one suite, all taken on one tree in one environment."""

    version: int = 1
    suite: str
    recipe: str
    """A digest of the config that the suite ran with."""
    interpreter: str
    environment: str
    """A digest of what git does not hold: installed packages and outside files."""
    commit: str
    tree: str
    taken: float
    inventory: Inventory | None = None
    loads: dict[str, Reach] = {}
    """The reach of importing each benchmark file, which its benchmarks share."""
    profiles: dict[str, Profile] = {}
    is_interrupted: bool = False
    """The next `profile` of this tree takes only what is missing."""

    def whole(self, name: str) -> Profile:
        """A benchmark's profile, with its imports."""
        return next(self.wholes([name]))[1]

    def wholes(self, names: Iterable[str]) -> Iterator[tuple[str, Profile]]:
        """The same for many. Equal parts are joined once and then shared, so nobody may change them."""
        joined: dict[tuple[str, bytes], Any] = {}

        def join(where: str, own: Any, loaded: Any) -> Any:
            """`where` names the benchmark file and the field, and so stands for `loaded`."""
            if not isinstance(own, set | dict):
                return own or loaded
            key = where, msgpack.encode(own)
            if key not in joined:
                if isinstance(own, set):
                    joined[key] = own | loaded
                else:
                    both = own.keys() & loaded.keys()
                    joined[key] = loaded | own | {k: join(f"{where}\0{k}", own[k], loaded[k]) for k in both}
            return joined[key]

        for name in names:
            profile = self.profiles[name]
            if (load := self.loads.get(profile.module)) is None:
                yield name, replace(profile, reach=replace(profile.reach))
                continue
            parts = {
                field: join(f"{profile.module}\0{field}", own, loaded) if own and loaded else own or loaded
                for field, own, loaded in zip(
                    Reach.__struct_fields__, astuple(profile.reach), astuple(load), strict=True
                )
            }
            yield name, replace(profile, reach=Reach(**parts))
