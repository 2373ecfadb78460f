"""One side of a comparison: a checkout, built, with the environment that its code runs in."""

import contextlib
import copy
import hashlib
import os
import re
import sys
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TypeVar, cast

from perfgate.common.documents import digest
from perfgate.common.quantities import seconds
from perfgate.common.text import some
from perfgate.errors import PerfgateError
from perfgate.git import Repository
from perfgate.model.config import Config, Suite
from perfgate.model.plan import Revision
from perfgate.workspace import building, kept_builds, pins, processes
from perfgate.workspace import interpreter as interpreters
from perfgate.workspace.checkout import Checkout
from perfgate.workspace.interpreter import PROBE, Interpreter
from perfgate.workspace.layout import Layout, layouts
from perfgate.workspace.processes import Failure
from perfgate.workspace.watcher import Watcher
from perfgate.workspace.workspace import Workspace

Made = TypeVar("Made")


class Side:
    """Nothing is checked out or built until `prepare` is first called."""

    def __init__(
        self,
        label: str,
        repo: Repository,
        revision: Revision,
        config: Config,
        interpreter: Interpreter,
        workspace: Workspace,
        own_pins: Callable[[], pins.Pins] = lambda: pins.Pins([], []),
    ) -> None:
        self.label = label
        self.repo = repo
        self.revision = revision
        self.config = config
        self.interpreter = interpreter
        self.workspace = workspace
        self.own_pins = own_pins
        self._original: Side | None = None

    def is_like(self, other: "Side") -> bool:
        """Whether one checkout and build can stand for both."""
        is_same_tree = self.revision.tree == other.revision.tree
        return is_same_tree and self.config == other.config and self._source == other._source

    @property
    def _source(self) -> tuple[str, str]:
        # A build may ask git for the version.
        return self.revision.tree, self.revision.commit if self.build else ""

    @cached_property
    def twin(self) -> "Side":
        """The same build in a folder of its own, for a head whose process lives beside this side's.

        It may load what was built from this side, so it can be measured but not profiled.
        """
        twin = copy.copy(self)
        twin.label, twin._original = "head", self
        vars(twin).pop("_checkout", None)
        return twin

    @cached_property
    def _checkout(self) -> Checkout:
        tree, config = self.revision.tree, self.config
        suites = {name: suite.definition for name, suite in config.benchmarks.items()}
        original = self._original and self._original.home.name
        key = digest([self._source, config.recipe, suites, self.interpreter, self.own_pins(), original])
        return self.workspace.claim(key, tree, self.interpreter.executable)

    @property
    def home(self) -> Path:
        return self._checkout.home

    @property
    def root(self) -> Path:
        return self._checkout.root

    @property
    def python(self) -> str:
        return self._checkout.python

    @property
    def read_by_build(self) -> set[str] | None:
        """The files that the build read or ran, or None if the kernel did not report them all."""
        return self._checkout.read_by_build

    @property
    def products(self) -> set[str]:
        """The files that the config's build left in the checkout."""
        return self._checkout.products

    def digests(self, products: Iterable[str]) -> dict[str, str]:
        """Of those that its build has made."""
        self.prepare()
        present = (path for path in products if path in self.products and (self.root / path).is_file())
        return {path: hashlib.sha256((self.root / path).read_bytes()).hexdigest() for path in present}

    @property
    def build_rewrites_files(self) -> bool:
        """Whether the config's build changed or removed a file that was there before."""
        return self._checkout.build_rewrites_files

    @property
    def _is_used(self) -> bool:
        return "_checkout" in vars(self)

    @property
    def warnings(self) -> list[str]:
        return self._checkout.gaps.warnings if self._is_used else []

    @property
    def caveat(self) -> str | None:
        """Why this side may not have its own dependencies."""
        if not self._is_used:
            return None
        own = self.repo.files(self.revision.tree)
        others = [self.repo.files(each.tree) for each in self.workspace.checkouts]
        missing = [str(path.relative_to(self.root)) for path in sorted(self._checkout.gaps.submodules)]
        if bumped := [path for path in missing if any(each.get(path) != own.get(path) for each in others)]:
            return f"the submodule {some(bumped)} changed, and {self.label}'s could not be fetched"
        return self._checkout.caveat and f"{self.label}'s {self._checkout.caveat}"

    @property
    def hidden(self) -> list[str]:
        """The installed packages that it cannot import, as only the other side declares them."""
        paths = self._checkout.hidden if self._is_used else []
        names = (os.path.basename(path) for path in paths if path.endswith("-info"))
        return sorted(set(map(interpreters.distribution_name, names)))

    @property
    def undeclared(self) -> dict[str, str]:
        """Those that it can import all the same, each with the cause."""
        return self._checkout.undeclared if self._is_used else {}

    @cached_property
    def _layouts(self) -> list[Layout]:
        return layouts(self.repo, self.revision.tree, self.config)

    @cached_property
    def build(self) -> str | None:
        if self.config.build is not None:
            return self.config.build
        return (
            " && ".join(filter(None, (each.usual_build(self.interpreter) for each in self._layouts))) or None
        )

    @cached_property
    def unbuilt_extension(self) -> str:
        """A source file of an extension that the project has, if the build made no extension at all."""
        sources = [path for each in self._layouts for path in each.extension_sources]
        if not sources:
            return ""
        self.prepare()
        places = [self.root, *self.home.glob("venv/lib/*/site-packages")]
        return "" if any(next(place.rglob("*.so"), None) for place in places) else sources[0]

    def prepare(self) -> None:
        checkout = self._checkout
        if not checkout.is_ready:
            try:
                if self._original and self.build:
                    self._original.prepare()
                    building.copy(self, checkout, self._original._checkout)
                else:
                    building.make(self, checkout)
            except Failure as failure:
                checkout.failure = failure
            checkout.note_built()
            checkout.is_ready = True
        checkout.verify()
        if checkout.failure:
            raise checkout.failure

    def discard(self) -> None:
        self.workspace.discard(self._checkout)

    def once(self, key: Hashable, make: Callable[[], Made]) -> Made:
        """Something that is made for this side only the first time. A failure is remembered too."""
        known = self._checkout.made
        if key not in known:
            try:
                known[key] = make()
            except Failure as failure:
                known[key] = failure
        if isinstance(made := known[key], Failure):
            raise made
        return cast(Made, made)

    def extend_build(self, command: Sequence[str]) -> None:
        """A further step, whose new files count among the build's products."""
        with self._checkout.noting_products():
            self.build_step(command, self.root)

    def on_close(self, close: Callable[[], None]) -> None:
        self._checkout.closing.callback(close)

    def build_step(
        self, command: Sequence[str], folder: Path, suite: Suite | None = None, name: str = ""
    ) -> bytes:
        """Run a compiler or a build script, note what it reads, and return its output."""
        timeout = seconds(self.config.build_timeout)
        env = self.environment(suite) | {"PERFGATE_BUILD_IMPORTS": str(building.import_log(self))}
        if suite is None:
            env |= kept_builds.through_ccache(env, self.repo, self.revision.tree, self.home)
        env.pop("PERFGATE_HIDDEN", None)  # A build's tools are seldom among the declared dependencies.
        with contextlib.closing(Watcher(self.root, only_reads=True)) as watcher:
            try:
                output = processes.run(command, folder, env, self.home / "build.log", timeout)
            except Failure as failure:
                what = f"could not be built: `{name or ' '.join(command[:3])}` {failure}"
                raise Failure(what, failure.output) from None
            opened = watcher.take()
        known = self.read_by_build
        self._checkout.read_by_build = None if opened is None or known is None else known | opened
        if self._checkout.is_ready:
            self._checkout.note_built()
        return output

    @cached_property
    def roots(self) -> list[str]:
        """Where the project is imported from, an editable install's folders included."""
        editable = [self._in_work_tree(folder) for folder in self.interpreter.search_path]
        return list(
            dict.fromkeys([*filter(None, editable), *(root for each in self._layouts for root in each.roots)])
        )

    @cached_property
    def own_modules(self) -> set[str]:
        return {
            name for each in self._layouts for name in each.own_modules(self.roots)
        } - sys.stdlib_module_names

    def _in_work_tree(self, path: str) -> str | None:
        """A path relative to the user's work tree, unless it is outside or in a Python installation there."""
        real = Path(os.path.realpath(path))
        if not real.is_relative_to(self.repo.root) or real.is_relative_to(self.workspace.path):
            return None
        if re.search(r"/((site|dist)-packages|lib(64)?/(python|pypy)3[\d.t]*)(/|$)", str(real)):
            return None
        relative = real.relative_to(self.repo.root)
        in_venv = any((self.repo.root / parent / "pyvenv.cfg").exists() for parent in relative.parents[:-1])
        return None if in_venv or relative.parts[:1] == (".git",) else str(relative)

    def environment(self, suite: Suite | None = None) -> dict[str, str]:
        env = interpreters.clean_environment()
        inherited = env.pop("PYTHONPATH", "").split(os.pathsep)
        env["TMPDIR"] = str(self.home / "tmp")
        for name, value in (self.config.env | (suite.env if suite else {})).items():
            env[name] = re.sub(r"\$(\w+)|\$\{(\w+)\}", lambda m: env.get(m[1] or m[2], ""), value)
        declared = env.get("PYTHONPATH", "").split(os.pathsep)
        import_path = [*map(self._moved, filter(None, declared)), *self._checkout.import_path]
        import_path += map(self._moved, filter(None, inherited))
        env["PYTHONPATH"] = os.pathsep.join([str(PROBE / "boot"), *import_path])
        if self._checkout.hidden:
            env["PERFGATE_HIDDEN"] = os.pathsep.join(self._checkout.hidden)
        folders = [str(self.home / "bin")]
        if Path(self.python).parent.with_name("pyvenv.cfg").exists():
            env["VIRTUAL_ENV"] = str(Path(self.python).parent.parent)
            folders += [os.path.dirname(self.python), os.path.dirname(self.interpreter.executable)]
        if interpreters.is_built(self.config):
            env.pop("VIRTUAL_ENV", None)
        env["PATH"] = os.pathsep.join([*folders, env.get("PATH", os.defpath)])
        return env | {"PWD": str(self.root), processes.MARKER: str(self.workspace.path)}

    def _moved(self, folder: str) -> str:
        """An import folder as an absolute path, in this checkout if it was in the work tree."""
        return os.path.normpath(
            self.root / ((os.path.isabs(folder) and self._in_work_tree(folder)) or folder)
        )

    def verify_origin(self, files: Mapping[str, str]) -> None:
        """Stop if the project's code was loaded from anywhere but this side."""
        homes, work_tree = [f"{side.home}/" for side in (self, self._original or self)], f"{self.repo.root}/"
        for module, path in files.items():
            if path.startswith((*homes, str(PROBE))) or not os.path.isabs(path):
                continue
            if path.endswith(".so") and module.partition(".")[0] in self.own_modules:
                fix = "Set 'build' to a command that compiles it, such as `pip install --no-deps .`"
            elif path.startswith(work_tree) and self._in_work_tree(path):
                fix = "Use paths relative to the repository in 'command' and in the benchmark's own code."
            elif module.partition(".")[0] in self.own_modules or path.startswith(f"{self.workspace.path}/"):
                fix = (
                    f"Put the folder that holds '{module.partition('.')[0]}' in the config, as "
                    'env = { PYTHONPATH = "FOLDER" }, or install each side with build = "pip install ."'
                )
            else:
                continue
            raise PerfgateError(
                f"{self.label.capitalize()} loaded {module} from {path}, not from its own checkout, "
                f"so both sides would measure the same code. {fix}"
            )
