"""For `init`: what the package.json files of a project say about installing it and running its scripts."""

import contextlib
import posixpath
import re
import shlex
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from perfgate.common import inputs
from perfgate.common.text import dig
from perfgate.errors import PerfgateError
from perfgate.harnesses.detection import BENCHMARK_PATH, ProjectFiles
from perfgate.languages.table import is_javascript

_LOCKS = {
    "pnpm-lock.yaml": "pnpm",
    "yarn.lock": "yarn",
    "package-lock.json": "npm",
    "npm-shrinkwrap.json": "npm",
    "bun.lock": "bun",
    "bun.lockb": "bun",
}
_LOADERS = {"tsx": "tsx", "jiti": "jiti/register", "@swc-node/register": "@swc-node/register/esm-register"}
_IMPORT = re.compile(r"""(?:\bfrom|\bimport|\brequire)\s*\(?\s*["']([^"'\n]+)["']""")
_KINDS_OF_DEPENDENCY = ("dependencies", "devDependencies")


class Installation(NamedTuple):
    folder: str
    manager: str
    lock: str
    """Its path, or nothing if the project keeps none."""
    is_pinned: bool
    """package.json names the manager's version, which Corepack then fetches."""

    def run(self, command: str) -> str:
        line = f"{self.manager} {command}"
        return line if self.folder == "." else f"(cd {shlex.quote(self.folder)} && {line})"

    @property
    def command(self) -> str:
        if not self.lock:
            return self.run("install")
        return self.run("ci" if self.manager == "npm" else "install --frozen-lockfile")


class Packages:
    def __init__(self, project: ProjectFiles) -> None:
        self._project = project
        self._manifests: dict[str, dict[str, Any]] = {}
        paths = (path for path in project.repository_paths if posixpath.basename(path) == "package.json")
        for path, text in project.read(paths).items():
            with contextlib.suppress(PerfgateError):
                if isinstance(manifest := inputs.parse_json(text, path), dict):
                    self._manifests[posixpath.dirname(path) or "."] = manifest

    def above(self, path: str) -> list[str]:
        """The folders of the packages that hold a file, nearest first."""
        parts = posixpath.normpath(path).split("/")
        folders = ("/".join(parts[:length]) or "." for length in reversed(range(len(parts))))
        return [folder for folder in folders if folder in self._manifests]

    def depends_on(self, folder: str, package: str) -> bool:
        return any(dig(self._manifests[folder], kind, package) for kind in _KINDS_OF_DEPENDENCY)

    def script_with(self, folder: str, *wanted: str) -> list[str]:
        """The words of the first command in a package's scripts that has all of these."""
        scripts = self._manifests[folder].get("scripts")
        for script in scripts.values() if isinstance(scripts, dict) else ():
            for command in re.split(r"&&|\|\||;", str(script)):
                with contextlib.suppress(ValueError):
                    words = [word.removeprefix("./") for word in shlex.split(command)]
                    if set(wanted) <= set(words):
                        return words
        return []

    def installation(self, path: str) -> Installation | None:
        """Of the package that holds a file: at the nearest lock file, or else the root of its workspace."""
        above = self.above(path)
        for folder in above:
            declared = str(self._manifests[folder].get("packageManager", "")).partition("@")[0]
            locks = [(_joined(folder, name), manager) for name, manager in _LOCKS.items()]
            present = [each for each in locks if each[0] in self._project.repository_paths]
            if present or declared in _LOCKS.values():
                manager = declared if declared in _LOCKS.values() else present[0][1]
                lock = next((lock for lock, owner in present if owner == manager), "")
                return Installation(folder, manager, lock, manager == declared)
        roots = [each for each in above if "workspaces" in self._manifests[each]]
        needy = [each for each in above if any(map(self._manifests[each].get, _KINDS_OF_DEPENDENCY))]
        return Installation([*roots, *needy][0], "npm", "", False) if roots or needy else None

    def build_for(self, benchmarks: list[str]) -> str:
        """It installs, and also builds where the benchmarks import what only a build makes."""
        installations = list(dict.fromkeys(filter(None, map(self.installation, benchmarks))))
        steps = [each.command for each in installations]
        for folder in dict.fromkeys(self._packages_to_build(benchmarks)):
            # The root's script knows in which order a workspace's packages are built.
            builders = [each for each in self.above(f"{folder}/package.json") if self._has_build(each)]
            if builders:
                manager = self.installation(f"{folder}/package.json") or Installation(".", "npm", "", False)
                steps.append(manager._replace(folder=builders[-1]).run("run build"))
        return " && ".join(dict.fromkeys(steps))

    def _has_build(self, folder: str) -> bool:
        return bool(dig(self._manifests[folder], "scripts", "build"))

    def _packages_to_build(self, benchmarks: list[str]) -> Iterator[str]:
        own = {str(manifest.get("name")): folder for folder, manifest in self._manifests.items()}
        for path, specifier in self._imports_from(benchmarks):
            if specifier.startswith("."):
                target = _joined(posixpath.dirname(path), specifier)
                if not self._resolved(target):
                    yield from self.above(target)[:1]
            elif folder := own.get("/".join(specifier.split("/")[: 2 if specifier.startswith("@") else 1])):
                entries = (self._manifests[folder].get(key) for key in ("exports", "main"))
                targets = re.findall(r"'(?:\./)?([^'*]+\.[cm]?[jt]s)'", repr(next(filter(None, entries), "")))
                if not all(self._resolved(_joined(folder, each)) for each in targets):
                    yield folder

    def sources_behind(self, script: str) -> list[bytes]:
        """Its own text, and that of the benchmark helpers that it imports."""
        importing = {path for path, _ in self._imports_from([script]) if BENCHMARK_PATH.search(path)}
        return list(self._project.read({script, *importing}).values())

    def _imports_from(self, paths: Iterable[str]) -> Iterator[tuple[str, str]]:
        """Each import in these files and in those that they import, with its file."""
        seen, waiting = set(paths), set(paths)
        while waiting:
            found = [
                (path, specifier)
                for path, text in self._project.read(sorted(waiting)).items()
                for specifier in _IMPORT.findall(_without_comments(text))
            ]
            yield from found
            targets = (_joined(posixpath.dirname(path), each) for path, each in found if each.startswith("."))
            waiting = {path for path in map(self._resolved, targets) if is_javascript(path)} - seen
            seen |= waiting

    def _resolved(self, target: str) -> str:
        """The tracked file that an import means, if any."""
        bare = target.partition("?")[0]
        stems = (bare, re.sub(r"\.[cm]?jsx?$", "", bare), _joined(bare, "index"))
        suffixes = ("", ".ts", ".tsx", ".mts", ".cts", ".js", ".jsx", ".mjs", ".cjs", ".json", ".d.ts")
        candidates = (stem + suffix for stem in stems for suffix in suffixes)
        return next((each for each in candidates if each in self._project.repository_paths), "")

    def scripts_importing(self, helper: str) -> list[str]:
        """The benchmark files that leave it to this one to run their harness."""
        stem = posixpath.splitext(posixpath.basename(helper))[0]
        word = posixpath.basename(posixpath.dirname(helper)) if stem == "index" else stem
        paths = [path for path in self._project.grep(re.escape(word), "*") if is_javascript(path)]
        return [
            path
            for path, text in self._project.read(filter(BENCHMARK_PATH.search, paths)).items()
            for specifier in _IMPORT.findall(_without_comments(text))
            if specifier.startswith(".")
            and self._resolved(_joined(posixpath.dirname(path), specifier)) == helper
        ]

    def node_options(self, script: str) -> list[str]:
        """Those that the project's own command gives Node, and a loader for TypeScript if it has one."""
        above = self.above(script)
        commands = (self.script_with(folder, posixpath.relpath(script, folder)) for folder in above)
        words = next(filter(None, commands), [])
        if "node" in words:
            return words[
                words.index("node") + 1 : next(at for at, word in enumerate(words) if script.endswith(word))
            ]
        loaders = [name for name in _LOADERS if any(self.depends_on(folder, name) for folder in above)]
        chosen = [name for name in loaders if name in words] or (
            loaders if re.search(r"\.[cm]?tsx?$", script) else []
        )
        options = ["--import", _LOADERS[chosen[0]]] if chosen else []
        return options + [word for word in words if word in ("--expose-gc", "--allow-natives-syntax")]


def _joined(folder: str, path: str) -> str:
    return posixpath.normpath(posixpath.join(folder, path))


def _without_comments(source: bytes) -> str:
    return re.sub(r"(?m)^\s*(//|/?\*).*", "", source.decode(errors="replace"))
