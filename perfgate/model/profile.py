"""What a benchmark was seen to touch. Paths are relative to the repository."""

from msgspec import Struct

MODULE = "<module>"
"""Stands for a file's code outside any function."""


class Reach(Struct, kw_only=True, omit_defaults=True):
    functions: dict[str, set[str]] = {}
    """Each Python file that was loaded, with the functions of it that ran."""
    opened: set[str] = set()
    """Files read as data, or looked for in vain."""
    probed: set[str] = set()
    """Paths of which only the existence was tested."""
    listed: set[str] = set()
    imports: set[str] = set()
    """Module names asked for, found or not: a new file can take one over."""
    built: set[str] = set()
    """Products of the build that were used. Their sources are unknown."""
    gaps: set[str] = set()
    """Why code may have run unseen."""
    files_watched: bool = True
    """Whether the kernel reported each file opened, by untraced code too."""

    def ran(self, path: str, function: str) -> bool:
        return function in self.functions.get(path, ())

    def __or__(self, other: "Reach") -> "Reach":
        functions = dict(self.functions)
        for path, names in other.functions.items():
            functions[path] = functions.get(path, set()) | names
        return Reach(
            functions=functions,
            opened=self.opened | other.opened,
            probed=self.probed | other.probed,
            listed=self.listed | other.listed,
            imports=self.imports | other.imports,
            built=self.built | other.built,
            gaps=self.gaps | other.gaps,
            files_watched=self.files_watched and other.files_watched,
        )


class Cost(Struct, array_like=True):
    """A function's own part in one warm call of a benchmark."""

    work: int = 0
    """Lines run, plus calls made to code outside the repository."""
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

    def cost(self, path: str, function: str) -> Cost:
        return self.costs.get(path, {}).get(function) or Cost()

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
    reach: Reach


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

    def whole(self, name: str) -> Profile:
        """A benchmark's profile, with its imports."""
        own = self.profiles[name]
        reach = own.reach | self.loads.get(own.module, Reach())
        return Profile(module=own.module, reach=reach, costs=own.costs, seconds=own.seconds, skip=own.skip)
