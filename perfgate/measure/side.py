"""One side of a comparison: a checkout, built, with the environment that its code runs in."""

import contextlib
import glob
import os
import re
import shlex
import shutil
import sys
from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TypeVar, cast

from perfgate.config.quantities import seconds
from perfgate.errors import PerfgateError
from perfgate.git import Repository
from perfgate.git.checkout import check_out
from perfgate.measure import interpreter as interpreters
from perfgate.measure import pins, processes
from perfgate.measure.interpreter import PROBE, Interpreter
from perfgate.measure.layout import Layout
from perfgate.measure.processes import Failure
from perfgate.measure.watcher import Watcher
from perfgate.measure.workspace import Workspace
from perfgate.model.config import Config, Suite
from perfgate.model.plan import Revision
from perfgate.model.text import portable

Made = TypeVar("Made")
_INSTALLS = re.compile(
    r"\bpip3?\s+install\b|setup\.py\s+(install|develop)|maturin\s+develop|(poetry|flit)\s+install"
)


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
        self.home = workspace.fresh("side")
        self.root = self.home / "checkout"
        self.python = interpreter.executable
        self.warnings: list[str] = []
        self.caveat: str | None = None
        """Why this side may not have its own dependencies."""
        self.read_by_build: set[str] | None = set()
        """The files that the build read or ran, or None if the kernel did not report them all."""
        self.products: set[str] = set()
        """The files that the config's build left in the checkout."""
        self._import_path: list[str] = []
        self._made: dict[Hashable, object] = {}

    @cached_property
    def layout(self) -> Layout:
        return Layout(self.repo, self.revision.tree)

    @cached_property
    def build(self) -> str | None:
        return self.layout.usual_build(self.interpreter) if self.config.build is None else self.config.build

    def prepare(self) -> None:
        if self._failure:
            raise self._failure

    def once(self, key: Hashable, make: Callable[[], Made]) -> Made:
        """Something that is made for this side only the first time. A failure is remembered too."""
        if key not in self._made:
            try:
                self._made[key] = make()
            except Failure as failure:
                self._made[key] = failure
        if isinstance(made := self._made[key], Failure):
            raise made
        return cast(Made, made)

    def build_step(
        self, command: Sequence[str], folder: Path, suite: Suite | None = None, name: str = ""
    ) -> bytes:
        """Run a compiler or a build script, note what it reads, and return its output."""
        timeout = seconds(self.config.build_timeout)
        with contextlib.closing(Watcher(self.root, only_reads=True)) as watcher:
            try:
                output = processes.run(
                    command, folder, self.environment(suite), self.home / "build.log", timeout
                )
            except Failure as failure:
                what = f"could not be built: `{name or ' '.join(command[:3])}` {failure}"
                raise Failure(what, failure.output) from None
            opened = watcher.take()
        known = self.read_by_build
        self.read_by_build = None if opened is None or known is None else known | opened
        return output

    @cached_property
    def _failure(self) -> Failure | None:
        self.warnings += check_out(self.repo, self.revision.commit, self.revision.tree, self.root)
        for name in ("bin", "tmp", "scratch"):
            (self.home / name).mkdir()
        self._copy_inputs()
        self._install_pins()
        try:
            self._build()
        except Failure as failure:
            return failure
        return None

    def _copy_inputs(self) -> None:
        tracked = self.repo.files(self.revision.tree)

        def copy(source: str | Path, target: str | Path) -> None:
            if str(Path(target).relative_to(self.root)) not in tracked:
                Path(target).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy2(source, target)

        for pattern in self.config.inputs:
            found = input_paths(self.repo.root, pattern)
            if not found:
                raise PerfgateError(
                    f"'inputs' names {pattern}, which is not in the work tree. Create it before the check."
                )
            for path in found:
                if (self.repo.root / path).is_dir():
                    shutil.copytree(
                        self.repo.root / path, self.root / path, copy_function=copy, dirs_exist_ok=True
                    )
                else:
                    copy(self.repo.root / path, self.root / path)

    def _install_pins(self) -> None:
        wanted = self.own_pins()
        if wanted.requirements and not interpreters.is_built(self.config):
            env = interpreters.clean_environment() | {processes.MARKER: str(self.workspace.path)}
            timeout = seconds(self.config.build_timeout)
            try:
                folder = pins.install(wanted, self.interpreter, self.root, self.revision.tree, env, timeout)
                self._import_path.append(str(folder))
            except Failure as failure:
                cause = (failure.output.splitlines() or [str(failure)])[-1]
                self.caveat = f"{self.label}'s own dependencies could not be installed ({cause})"

    def _build(self) -> None:
        build = self.build or ""
        if _INSTALLS.search(build) and not interpreters.is_built(self.config):
            self._make_own_environment()
        self._write_launchers()
        if build:
            before = self._files()
            self.build_step(["sh", "-c", build], self.root, name=build)
            self.products = self._files() - before
        if interpreters.is_built(self.config):
            self.python = str(self.root / str(self.config.python))
            if not os.path.exists(self.python):
                raise Failure(f"could not be built: `{build}` did not create {self.config.python}")
            self._write_launchers()
        # A build that installs a copy also installs what it compiled, which the sources would hide.
        installed = {path.name for path in self.home.glob("**/site-packages/*")} if build else set()
        if not installed & self.own_modules:
            self._import_path += [os.path.normpath(self.root / root) for root in self._roots]

    def _files(self) -> set[str]:
        start = len(str(self.root)) + 1
        return {
            portable(f"{folder}/{name}"[start:]) for folder, _, names in os.walk(self.root) for name in names
        }

    def _make_own_environment(self) -> None:
        """An install must not go into the environment that the user and the other side share."""
        venv = self.home / "venv"
        command = [self.python, "-m", "venv", "--without-pip", str(venv)]
        self.build_step(command, self.home)
        shared = "".join(f"{folder}\n" for folder in self.interpreter.site_folders)
        (next(venv.glob("lib/*/site-packages")) / "~shared.pth").write_text(shared)
        self.python = str(venv / "bin/python")
        if not self.interpreter.has("pip"):
            import pip

            (self.home / "pip").mkdir()
            (self.home / "pip/pip").symlink_to(Path(pip.__file__).parent)
            self._import_path.append(str(self.home / "pip"))

    def _write_launchers(self) -> None:
        """Make `python` and `pip` in a command mean this side's. A symlink would lose its environment."""
        for name in ("python", "python3", "pip", "pip3"):
            module = " -m pip" if name.startswith("pip") else ""
            path = self.home / "bin" / name
            path.write_text(f'#!/bin/sh\nexec {shlex.quote(self.python)}{module} "$@"\n')
            path.chmod(0o755)

    @cached_property
    def _roots(self) -> list[str]:
        """Where the project is imported from, an editable install's folders included."""
        editable = [self._in_work_tree(folder) for folder in self.interpreter.search_path]
        return list(dict.fromkeys([*filter(None, editable), *self.layout.roots]))

    @cached_property
    def own_modules(self) -> set[str]:
        return self.layout.own_modules(self._roots) - sys.stdlib_module_names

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
        import_path = [*map(self._moved, filter(None, declared)), *self._import_path]
        import_path += map(self._moved, filter(None, inherited))
        env["PYTHONPATH"] = os.pathsep.join([str(PROBE / "boot"), *import_path])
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
        home, work_tree = f"{self.home}/", f"{self.repo.root}/"
        for module, path in files.items():
            if path.startswith((home, str(PROBE))) or not os.path.isabs(path):
                continue
            if path.startswith(work_tree) and self._in_work_tree(path):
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


def input_paths(work_tree: Path, pattern: str) -> list[str]:
    return sorted(glob.glob(pattern.rstrip("/"), root_dir=work_tree, recursive=True, include_hidden=True))
