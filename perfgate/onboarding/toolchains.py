"""The steps of a workflow that set up Node, Go, Rust and the system's tools, and keep what they build."""

import posixpath
import shlex
from collections.abc import Iterator

from perfgate.ci.github.workflows import CACHE, Step
from perfgate.harnesses import harness_named
from perfgate.harnesses.detection import ProjectFiles
from perfgate.harnesses.node.packages import Installation, Packages
from perfgate.languages.table import is_javascript
from perfgate.model.config import Config, Suite

_SETUP_NODE = "actions/setup-node@820762786026740c76f36085b0efc47a31fe5020 # v7.0.0"
_SETUP_GO = "actions/setup-go@b7ad1dad31e06c5925ef5d2fc7ad053ef454303e # v7.0.0"
_NODE = "24"
_STORES = {
    "npm": "~/.npm",
    "pnpm": "~/.local/share/pnpm/store",
    "yarn": "~/.cache/yarn\n~/.yarn/berry/cache",
    "bun": "~/.bun/install/cache",
}
_KEPT_BUILDS = "~/.cache/perfgate/builds"


def toolchain_steps(project: ProjectFiles, config: Config) -> list[Step]:
    suites = list(config.benchmarks.values())
    toolchains = {
        name: [each for each in suites if _toolchain_of(each) == name] for name in ("node", "go", "rust", "c")
    }
    steps = list(_system(suites))
    if toolchains["node"]:
        steps += _node(project, [path for suite in toolchains["node"] for path in _places(suite)])
    if toolchains["go"]:
        steps.append(_go(project, toolchains["go"][0]))
    if toolchains["rust"]:
        # The runners have rustup, and this takes the project's rust-toolchain file into account.
        folder = shlex.quote(_folder_with("Cargo.toml", project, toolchains["rust"][0]))
        steps.append(Step(f"cd {folder} && (rustup show active-toolchain || rustup toolchain install)"))
    if toolchains["rust"] or toolchains["c"]:
        paths = f"{_KEPT_BUILDS}\n~/.cargo/registry\n~/.cargo/git" if toolchains["rust"] else _KEPT_BUILDS
        steps.append(_cache("builds", paths, "${{ github.sha }}"))
    return steps


def _toolchain_of(suite: Suite) -> str:
    runs_node = any(word in ("node", "npm", "npx", "pnpm", "yarn") for word in (suite.command or "").split())
    return "node" if runs_node else harness_named(suite.harness).toolchain


def _places(suite: Suite) -> list[str]:
    """Files, of which only the folders need exist."""
    words = [*suite.paths, *filter(is_javascript, (suite.command or "").split())] or ["."]
    return [each if is_javascript(each) else posixpath.join(each, "package.json") for each in words]


def _system(suites: list[Suite]) -> Iterator[Step]:
    packages = dict.fromkeys(
        name for suite in suites for name in harness_named(suite.harness).system_packages
    )
    if packages:
        yield Step(f"sudo apt-get update && sudo apt-get install --yes {' '.join(packages)}")
    if "valgrind" in packages:
        # Only the shares of time need perf, so a kernel without its tools does not stop the job.
        install = 'sudo apt-get install --yes "linux-tools-$(uname -r)"'
        yield Step(f"sudo sysctl kernel.perf_event_paranoid=1 && ({install} || echo Going on without perf.)")


def _node(project: ProjectFiles, places: list[str]) -> Iterator[Step]:
    packages = Packages(project)
    installations = list(dict.fromkeys(filter(None, map(packages.installation, places))))
    folders = dict.fromkeys([*(folder for place in places for folder in packages.above(place)), "."])
    files = (
        posixpath.normpath(f"{folder}/{name}") for folder in folders for name in (".nvmrc", ".node-version")
    )
    file = next(filter(project.repository_paths.__contains__, files), None)
    version = {"node-version-file": file} if file else {"node-version": _NODE}
    yield Step(uses=_SETUP_NODE, inputs=version | {"package-manager-cache": False})
    yield from map(Step, dict.fromkeys(filter(None, map(_providing, installations))))
    if locks := [each for each in installations if each.lock]:
        names = ", ".join("'{}'".format(each.lock.replace("'", "''")) for each in locks)
        stores = "\n".join(dict.fromkeys(_STORES[each.manager] for each in locks))
        yield _cache("packages", stores, f"${{{{ hashFiles({names}) }}}}")


def _providing(installation: Installation) -> str:
    """The command that puts its package manager on PATH. Corepack gives each side its own version."""
    if installation.manager == "npm":
        return ""
    if installation.is_pinned and installation.manager != "bun":
        return "npm install --global corepack && corepack enable"
    return f"npm install --global {installation.manager}"


def _folder_with(manifest: str, project: ProjectFiles, suite: Suite) -> str:
    return project.folders_with(manifest, [posixpath.normpath(f"{suite.paths[0]}/{manifest}")])[0]


def _go(project: ProjectFiles, suite: Suite) -> Step:
    module = posixpath.normpath(f"{_folder_with('go.mod', project, suite)}/go.mod")
    return Step(uses=_SETUP_GO, inputs={"go-version-file": module, "cache-dependency-path": module})


def _cache(name: str, paths: str, version: str) -> Step:
    family = f"perfgate-{name}-${{{{ runner.os }}}}-${{{{ runner.arch }}}}-"
    return Step(uses=CACHE, inputs={"path": paths, "key": family + version, "restore-keys": family})
