"""Which Python runs the benchmarks, and what is installed in it."""

import os
import re
import resource
import shutil
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

import msgspec

from perfgate.common.text import canonical
from perfgate.errors import PerfgateError
from perfgate.model.config import Config

PROBE = Path(__file__).resolve().parent.parent / "probe"
OLDEST = (3, 9)
_LARGEST_BYTECODE = 16 << 20
_PRIVATE = re.compile(
    r"INPUT_.*|ACTIONS_.*|STATE_.*|GITHUB_(TOKEN|ENV|PATH|OUTPUT|STATE|STEP_SUMMARY)|GH_(ENTERPRISE_)?TOKEN"
    r"|GIT_(DIR|WORK_TREE|INDEX_FILE|PREFIX|COMMON_DIR)|PERFGATE_(TRACE|SEED|HIDDEN|LISTINGS|BUILD_IMPORTS)"
    r"|CODSPEED_.*|COV_CORE_.*|COVERAGE_PROCESS_.*|PYTEST_(ADDOPTS|CURRENT_TEST|XDIST_.*)"
    r"|PYTHON(DONTWRITEBYTECODE|PYCACHEPREFIX|STARTUP|INSPECT)"
)


class Interpreter(msgspec.Struct):
    executable: str
    implementation: str
    version: tuple[int, int, int]
    flags: str
    machine: str
    search_path: list[str]
    packages: list[str]
    """The folder names of the installed distributions, which hold their versions."""

    @property
    def key(self) -> str:
        return f"{self.implementation}-{'.'.join(map(str, self.version))}{self.flags}-{self.machine}"

    @property
    def if_newer(self) -> str:
        """Its executable if it knows syntax that perfgate's own Python does not, and otherwise empty."""
        return self.executable if self.version[:2] > sys.version_info[:2] else ""

    @property
    def site_folders(self) -> list[str]:
        return [entry for entry in self.search_path if entry.endswith(("site-packages", "dist-packages"))]

    def metadata_folders(self) -> list[Path]:
        """The .dist-info and .egg-info of each installed distribution, in the order of the search path."""
        paths = (Path(folder, name) for folder in self.site_folders for name in dict.fromkeys(self.packages))
        return [path for path in paths if path.exists()]

    def has(self, distribution: str) -> bool:
        return canonical(distribution) in {distribution_name(folder) for folder in self.packages}


class _FolderInfo(msgspec.Struct):
    editable: bool = False


class Origin(msgspec.Struct):
    """A distribution's direct_url.json, which it has unless it came from an index."""

    url: str = ""
    dir_info: _FolderInfo | None = None


def origin_of(metadata: Path) -> Origin:
    try:
        return msgspec.json.decode((metadata / "direct_url.json").read_bytes(), type=Origin)
    except (OSError, msgspec.DecodeError):
        return Origin()


def distribution_name(folder: str) -> str:
    return canonical(folder.rpartition(".")[0].partition("-")[0])


def clean_environment() -> dict[str, str]:
    """This process's environment without credentials, the runner's files and what distorts timings."""
    secrets = {value for name, value in os.environ.items() if _PRIVATE.fullmatch(name) and "TOKEN" in name}
    secrets = {secret for secret in secrets if len(secret) >= 8}
    env = {
        name: value
        for name, value in os.environ.items()
        if not _PRIVATE.fullmatch(name) and not any(secret in value for secret in secrets)
    }
    # At a file-size limit Python cuts a .pyc file short, and can never import that module again.
    is_limited = 0 <= resource.getrlimit(resource.RLIMIT_FSIZE)[0] < _LARGEST_BYTECODE
    return env | {"PYTHONDONTWRITEBYTECODE": "1"} if is_limited else env


def is_built(config: Config) -> bool:
    """Whether each side's build makes its own interpreter, as with `python -m venv .venv`."""
    python = config.python or ""
    if "/" not in python or os.path.isabs(python) or python.startswith("~"):
        return False
    return os.path.normpath(python).split("/")[0] in (config.build or "") or "uv sync" in (config.build or "")


def find(config: Config, work_tree: Path) -> Interpreter:
    """The configured Python; else the active environment's, the project's .venv, or the one on PATH."""
    if config.python and not is_built(config):
        named = os.path.expanduser(config.python)
        path = shutil.which(work_tree / named if "/" in named else named)
        if path is None:
            raise PerfgateError(
                f"'python' names {config.python}, which is not there. Install it, or correct it."
            )
    else:
        active = os.environ.get("VIRTUAL_ENV")
        candidates = [f"{active}/bin/python"] if active else []
        candidates += [
            f"{work_tree}/{folder}/bin/python" for folder in (".venv", "venv", ".pixi/envs/default")
        ]
        candidates += ["python", "python3"]
        path = next(filter(None, map(shutil.which, candidates)), sys.executable)
    env = clean_environment()
    key = path, work_tree, frozenset(env.items())
    # A check asks several times, and a search of the history for each commit.
    if key not in _INSPECTED or _INSPECTED[key][1] != _stamps(_INSPECTED[key][0]):
        found = inspect(path, work_tree, env)
        _INSPECTED[key] = found, _stamps(found)
    return _INSPECTED[key][0]


_INSPECTED: dict[object, tuple[Interpreter, list[float]]] = {}


def _stamps(python: Interpreter) -> list[float]:
    """These change when a package is installed or removed."""
    return [os.path.getmtime(folder) for folder in python.site_folders if os.path.isdir(folder)]


def inspect(path: str, folder: Path, env: Mapping[str, str]) -> Interpreter:
    fix = "Set 'python' in the config to a Python 3.9 or later."
    source = (PROBE / "interpreter.py").read_text()
    try:
        done = subprocess.run(
            [path, "-c", source],
            cwd=folder,
            env=env,
            capture_output=True,
            stdin=subprocess.DEVNULL,
            timeout=60,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise PerfgateError(f"Cannot run {path}: {error}. {fix}") from None
    try:
        found = msgspec.json.decode(done.stdout.strip().rpartition(b"\n")[2], type=Interpreter)
    except msgspec.DecodeError:
        said = done.stderr.decode(errors="replace").strip()[-300:] or "it gave no answer"
        raise PerfgateError(f"{path} is not a usable Python ({said}). {fix}") from None
    if found.version < OLDEST:
        raise PerfgateError(
            f"{path} is Python {found.version[0]}.{found.version[1]}, which is too old. {fix}"
        )
    return found
