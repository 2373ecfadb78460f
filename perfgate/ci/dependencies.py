"""Installs the action's dependencies as a step imports them. It uses only the standard library."""

import importlib
import importlib.machinery
import os
import re
import subprocess
import sys
import sysconfig
import tempfile
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

REQUIREMENTS = Path(__file__).parents[2] / "requirements.txt"
_WHERE_TO_LOOK = re.compile(
    r"PIP_(.*INDEX.*|FIND_LINKS|.*CERT|PROXY|TRUSTED_HOST|.*TIMEOUT|RETRIES|CONFIG_FILE|.*CACHE_DIR)"
)
"""The job's other settings for pip, such as its constraints, are meant for the project's packages."""


class Group(NamedTuple):
    modules: str
    """Those whose import asks for it."""
    packages: str


GROUPS = {
    "core": Group(
        "msgspec jinja2 packaging pathspec inotify_simple",
        "msgspec jinja2 markupsafe packaging pathspec inotify-simple typing-extensions",
    ),
    "github": Group(
        "github requests",
        "pygithub requests urllib3 idna certifi charset-normalizer pyjwt pynacl cffi pycparser "
        "typing-extensions",
    ),
    "languages": Group(
        "tree_sitter",
        "tree-sitter tree-sitter-c tree-sitter-cpp tree-sitter-go tree-sitter-javascript tree-sitter-rust "
        "tree-sitter-typescript",
    ),
    "lizard": Group("lizard lizard_languages", "lizard pygments"),
    "assertions": Group("lark", "lark"),
    "statistics": Group("numpy scipy", "numpy scipy"),
    "history": Group("dateutil", "python-dateutil tzdata"),
    "triage": Group("sklearn", "scikit-learn joblib cloudpickle threadpoolctl narwhals"),
    "pip": Group("pip", "pip"),
}


class InstallFailed(Exception):
    pass


class Installer:
    """The last finder of modules. It installs into the environment that it runs in, which must be its own."""

    def __init__(self) -> None:
        self._site = Path(sysconfig.get_path("purelib"))
        self._lock = threading.Lock()

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: object = None
    ) -> importlib.machinery.ModuleSpec | None:
        if groups := [group for group, each in GROUPS.items() if name in each.modules.split()]:
            self.install(*groups)
            return importlib.machinery.PathFinder.find_spec(name, path)
        return None

    def install(self, *groups: str) -> None:
        """In one run of pip, with the pins and hashes of requirements.txt."""
        with self._lock:
            present = {
                re.sub(r"[_.]", "-", each.name.partition("-")[0].lower())
                for each in self._site.glob("*.dist-info")
            }
            wanted = {name for group in groups for name in GROUPS[group].packages.split()} - present
            pins = re.findall(r"^(([\w-]+)==.*\n(?: .*\n)*)", REQUIREMENTS.read_text(), re.MULTILINE)
            if lines := "".join(pin for pin, name in pins if name in wanted):
                self._run_pip(lines)
                importlib.invalidate_caches()

    def _run_pip(self, lines: str) -> None:
        env = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith("PIP_") or _WHERE_TO_LOOK.fullmatch(name)
        }
        # These also override what a config file of pip's says.
        env |= {
            "PIP_CONSTRAINT": os.devnull,
            "PIP_REQUIRE_VIRTUALENV": "0",
            "PIP_USER": "0",
            "PIP_ROOT_USER_ACTION": "ignore",
        }
        options = (
            "--quiet --disable-pip-version-check --no-input --no-compile --no-deps --require-hashes "
            "--only-binary :all:"
        )
        with tempfile.TemporaryDirectory(dir=sys.prefix) as folder:
            Path(folder, "pins.txt").write_text(lines)
            command = [*_pip(), "install", *options.split(), "--target", "site", "--requirement", "pins.txt"]
            done = subprocess.run(
                command, cwd=folder, env=env, capture_output=True, text=True, errors="replace"
            )
            if done.returncode:
                raise InstallFailed(f"perfgate's dependencies could not be installed. {done.stderr[-2000:]}")
            # The metadata comes last, since it marks a package as installed.
            for made in sorted(Path(folder, "site").iterdir(), key=lambda each: each.suffix == ".dist-info"):
                if not (self._site / made.name).exists():
                    made.rename(self._site / made.name)


def _pip() -> list[str]:
    """That of the Python from which this environment was made, or else the one that it keeps for `venv`."""
    python = os.path.realpath(sys.executable)
    own = (
        Path(sysconfig.get_path("stdlib"), "site-packages/pip"),
        Path(sys.base_prefix, "lib/python3/dist-packages/pip"),
    )
    folders = (
        Path(sysconfig.get_path("stdlib"), "ensurepip/_bundled"),
        Path(sysconfig.get_config_var("WHEEL_PKG_DIR") or os.devnull),
    )
    wheel = next((each for folder in folders for each in folder.glob("pip-*.whl")), None)
    return (
        [python, "-I", "-m", "pip"]
        if any(map(Path.exists, own)) or not wheel
        else [python, "-I", f"{wheel}/pip"]
    )


def install_on_demand(*groups: str) -> None:
    """These groups at once, which is quicker than one after the other, and any other when it is imported."""
    installer = Installer()
    installer.install(*groups)
    sys.meta_path.append(installer)
