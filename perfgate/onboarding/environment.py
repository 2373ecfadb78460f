"""The steps of a workflow that install a project's Python environment, with the project's own tool."""

import re
import shlex
from collections.abc import Callable, Iterable

from perfgate.ci.github.workflows import CACHE, Step
from perfgate.common.text import decoded, dig, some
from perfgate.harnesses.detection import ProjectFiles
from perfgate.model.config import Config
from perfgate.onboarding.dependency_sets import (
    DependencySet,
    Kind,
    covering,
    declared_sets,
    name_of,
    run_time_packages,
)
from perfgate.onboarding.needs import needed_packages
from perfgate.workspace.interpreter import Interpreter
from perfgate.workspace.layout import Layout

_SETUP_PYTHON = "actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0"
_SETUP_PIXI = "prefix-dev/setup-pixi@5185adfbffb4bd703da3010310260805d89ebb11 # v0.9.6"
_SETUP_MICROMAMBA = "mamba-org/setup-micromamba@d7c9bd84e824b79d2af72a2d4196c7f4300d3476 # v3.0.0"
_PIP = "python -m pip install"
_INTO_VENV = "python -m pip --python .venv/bin/python install"
_NEWEST_MINOR = 14


class PythonEnvironment:
    """Every tool but pip leaves the environment in .venv, where perfgate looks for it."""

    def __init__(self, project: ProjectFiles, layout: Layout, config: Config, python: Interpreter) -> None:
        self._project, self._layout, self._python = project, layout, python
        self._sets = declared_sets(project, layout)
        self._declared = frozenset[str]().union(*(each.packages for each in self._sets))
        required, if_declared, self._optional = needed_packages(project, config, python)
        required += sorted(if_declared & self._declared)
        if "setup.py" in (config.build or ""):
            required.append("setuptools")
        given = run_time_packages(project)
        self._required = {name_of(line): line for line in reversed(required) if name_of(line) not in given}
        self.notes: list[str] = []

    def steps(self) -> list[Step]:
        has, tools = self._project.has, self._layout.pyproject.get("tool")
        if has("uv.lock") or (dig(tools, "uv", "dev-dependencies") or dig(tools, "uv", "sources")):
            return self._uv()
        if has("poetry.lock") or dig(tools, "poetry", "dependencies"):
            return self._poetry()
        if has("pdm.lock") or dig(tools, "pdm", "dev-dependencies"):
            return self._pdm()
        if has("pixi.lock") or has("pixi.toml"):
            return self._pixi()
        if file := next(filter(has, ("environment.yml", "environment.yaml")), None):
            return self._conda(self._project.own_path(file))
        by_pip, by_hatch = (self._missing(kinds) for kinds in (("group", "extra", "file"), ("hatch env",)))
        return self._hatch() if len(by_hatch) < len(by_pip) else self._pip()

    def _of(self, kinds: Iterable[Kind]) -> list[DependencySet]:
        return [each for each in self._sets if each.kind in kinds]

    def _missing(self, kinds: Iterable[Kind]) -> set[str]:
        return covering(self._of(kinds), set(self._required))[1]

    def _choose(self, *kinds: Kind, most: int | None = None) -> tuple[list[DependencySet], list[str]]:
        """The sets to install, and the requirements to add by name."""
        chosen = covering(self._of(kinds), set(self._required))[0][:most]
        installed = frozenset[str]().union(*(each.packages for each in chosen))
        # A whole set is too much for a package that a suite can do without.
        rest = [line for name, line in self._required.items() if name not in installed]
        rest += sorted((self._optional & self._declared) - installed - self._required.keys())
        if undeclared := sorted(set(map(name_of, rest)) - self._declared):
            self.notes.append(
                f"The workflow installs {some(undeclared, 8)} by name, as no file of the project declares "
                "that. Check that these are the packages that you mean."
            )
        return chosen, sorted(rest)

    def _uv(self) -> list[Step]:
        chosen, rest = self._choose("group", "uv dev", "extra")
        options = _options(chosen, lambda each: "--extra" if each.kind == "extra" else "--group")
        frozen = ["--frozen"] if self._project.has("uv.lock") else []
        return self._in_venv("uv", "~/.cache/uv", ["uv", "sync", *frozen, *options], rest, "uv pip install")

    def _poetry(self) -> list[Step]:
        chosen, rest = self._choose("poetry group", "group", "extra")
        options = _options(chosen, lambda each: "--extras" if each.kind == "extra" else "--with")
        command = ["env", "POETRY_VIRTUALENVS_IN_PROJECT=true", "poetry", "install", *options]
        return self._in_venv("poetry", "~/.cache/pypoetry", command, rest)

    def _pdm(self) -> list[Step]:
        chosen, rest = self._choose("pdm group", "group", "extra")
        command = ["pdm", "install", *_options(chosen, lambda _: "--group")]
        return self._in_venv("pdm", "~/.cache/pdm", command, rest)

    def _hatch(self) -> list[Step]:
        [chosen], rest = self._choose("hatch env", most=1)
        name = shlex.quote(chosen.name)
        created = self._in_folder(f"hatch env create {name}")
        linked = f'ln -s "$({self._in_folder(f"hatch env find {name}")})" .venv'
        commands = [f"{_PIP} hatch", created, linked, *_by_name(_INTO_VENV, rest)]
        return [self._setup_python(), self._cache("hatch", "~/.cache/pip"), *map(_run, commands)]

    def _in_venv(
        self, tool: str, cache: str, command: list[str], rest: list[str], adding: str = _INTO_VENV
    ) -> list[Step]:
        commands = [f"{_PIP} {tool}", self._in_folder(shlex.join(command))]
        if self._layout.folder != ".":
            commands.append(shlex.join(["ln", "-s", self._layout.path(".venv"), ".venv"]))
        return [self._setup_python(), self._cache(tool, cache), *map(_run, commands + _by_name(adding, rest))]

    def _pixi(self) -> list[Step]:
        chosen, rest = self._choose("pixi env", most=1)
        name = chosen[0].name if chosen else "default"
        manifest = self._layout.path("pixi.toml" if self._project.has("pixi.toml") else "pyproject.toml")
        inputs = {"manifest-path": manifest, "environments": name, "cache": self._project.has("pixi.lock")}
        linked = shlex.join(["ln", "-s", self._layout.path(f".pixi/envs/{name}"), ".venv"])
        commands = [linked, *_by_name(_INTO_VENV, rest)]
        return [self._setup_python(), Step(uses=_SETUP_PIXI, inputs=inputs), *map(_run, commands)]

    def _conda(self, file: str) -> list[Step]:
        listed = re.findall(r"[\r\n]\s*-\s*([\w.-]+)", decoded(self._project.read([file])[file]))
        for name in map(name_of, listed):
            self._required.pop(name, None)
            self._optional.discard(name)
        rest = self._choose()[1]
        inputs = {"environment-file": file, "environment-name": "perfgate", "cache-environment": True}
        commands = [
            'ln -s "$MAMBA_ROOT_PREFIX/envs/perfgate" .venv',
            *_by_name(_INTO_VENV, self._itself([]) + rest),
        ]
        return [self._setup_python(), Step(uses=_SETUP_MICROMAMBA, inputs=inputs), *map(_run, commands)]

    def _pip(self) -> list[Step]:
        usual = self._layout.path("requirements.txt")
        for name in next((each.packages for each in self._sets if each.name == usual), ()):
            self._required.pop(name, None)
        chosen, rest = self._choose("group", "extra", "file")
        files = [usual] if self._project.has("requirements.txt") else []
        files += [each.name for each in chosen if each.kind == "file"]
        manifest = "" if self._layout.folder == "." else f"{self._layout.path('pyproject.toml')}:"
        groups = [
            word for each in chosen if each.kind == "group" for word in ("--group", manifest + each.name)
        ]
        words = [word for file in files for word in ("-r", file)]
        words += [*self._itself([each.name for each in chosen if each.kind == "extra"]), *groups, *rest]
        # pip has known groups since 25.1.
        commands = ([f"{_PIP} --upgrade pip"] if groups else []) + _by_name(_PIP, words)
        return [
            self._setup_python(),
            *([self._cache("pip", "~/.cache/pip")] if commands else []),
            *map(_run, commands),
        ]

    def _itself(self, extras: list[str]) -> list[str]:
        layout = self._layout
        if not layout.is_installable:
            return []
        folder = "." if layout.folder == "." else f"./{layout.folder}"
        return ["--editable", folder + (f"[{','.join(extras)}]" if extras else "")]

    def _in_folder(self, command: str) -> str:
        folder = self._layout.folder
        return command if folder == "." else f"cd {shlex.quote('./' + folder)} && {command}"

    def _cache(self, tool: str, folder: str) -> Step:
        files = "'**/*.lock', '**/pyproject.toml', '**/*requirements*.txt', '**/requirements/*.txt'"
        key = f"perfgate-{tool}-${{{{ runner.os }}}}-${{{{ hashFiles({files}) }}}}"
        return Step(uses=CACHE, inputs={"path": folder, "key": key})

    def _setup_python(self) -> Step:
        """The version in use here, unless the project asks for another."""
        from packaging.specifiers import InvalidSpecifier, SpecifierSet

        pinned = re.search(r"3\.\d+", decoded(self._project.text(".python-version")))
        try:
            allowed = SpecifierSet(str(dig(self._layout.pyproject, "project", "requires-python") or ""))
        except InvalidSpecifier:
            allowed = SpecifierSet()
        own = self._python.version[1]
        minors = sorted(range(9, max(own, _NEWEST_MINOR) + 1), key=lambda minor: abs(minor - own))
        fitting = next((minor for minor in minors if f"3.{minor}.99" in allowed), own)
        return Step(uses=_SETUP_PYTHON, inputs={"python-version": pinned[0] if pinned else f"3.{fitting}"})


def _options(chosen: list[DependencySet], option: Callable[[DependencySet], str]) -> list[str]:
    return [word for each in chosen for word in (option(each), each.name)]


def _by_name(command: str, words: list[str]) -> list[str]:
    return [f"{command} {shlex.join(words)}"] if words else []


def _run(command: str) -> Step:
    # GitHub would fill in an expression that a file's name spells.
    return Step(run=command.replace("${{", "$''{{"))
