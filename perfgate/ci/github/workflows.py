"""The workflow that `perfgate init` writes."""

import json
import re
import shlex
from importlib import metadata

from perfgate import __version__
from perfgate.common.text import dig
from perfgate.errors import PerfgateError
from perfgate.git import Repository, revisions
from perfgate.harnesses import harness_named
from perfgate.harnesses.harness import Harness
from perfgate.model.config import Config
from perfgate.workspace import interpreter
from perfgate.workspace.layout import layouts

PATH = ".github/workflows/perfgate.yml"
PLACEHOLDER = "OWNER/perfgate"


def compose(repo: Repository, config: Config, action: str | None) -> str:
    import jinja2

    named = re.fullmatch(r"([\w.-]+/[\w.-]+)@([\w./-]+)", action or _own_origin())
    if not named:
        raise PerfgateError(f"--action must look like OWNER/REPO@REF, not '{action}'.")
    # Jinja's usual braces are GitHub's too.
    environment = jinja2.Environment(
        "<%",
        "%>",
        "<<",
        ">>",
        loader=jinja2.PackageLoader("perfgate.ci.github"),
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    return environment.get_template("workflow.yml.jinja").render(
        repository=named[1],
        ref=named[2],
        branch=json.dumps(revisions.default_branch(repo) or "main"),
        python=".".join(map(str, interpreter.find(config, repo.root).version[:2])),
        install=_install_command(repo, config),
        packages=_system_packages(config),
    )


def _own_origin() -> str:
    """The GitHub repository and commit that this perfgate was installed from, if it was."""
    try:
        origin = json.loads(metadata.distribution("perfgate").read_text("direct_url.json") or "{}")
    except (metadata.PackageNotFoundError, ValueError):
        origin = {}
    repository = re.search(r"github\.com[/:]([\w.-]+/[\w.-]+?)(\.git)?/?$", str(origin.get("url")))
    commit = dig(origin, "vcs_info", "commit_id")
    return f"{repository[1]}@{commit}" if repository and commit else f"{PLACEHOLDER}@v{__version__}"


def _harnesses(config: Config) -> list[Harness]:
    return [harness_named(name) for name in sorted({suite.harness for suite in config.benchmarks.values()})]


def _system_packages(config: Config) -> str:
    return " ".join(dict.fromkeys(name for each in _harnesses(config) for name in each.system_packages))


def _install_command(repo: Repository, config: Config) -> str | None:
    wanted = []
    for layout in layouts(repo, revisions.resolve(repo, "HEAD").tree, config):
        if (repo.root / layout.path("requirements.txt")).exists():
            wanted.append(f"-r {shlex.quote(layout.path('requirements.txt'))}")
        if (repo.root / layout.path("setup.py")).exists() or layout.pyproject.keys() & {
            "project",
            "build-system",
        }:
            wanted.append(f"--editable {shlex.quote('.' if layout.folder == '.' else './' + layout.folder)}")
    wanted += [name for each in _harnesses(config) for name in each.python_packages]
    if "setup.py" in (config.build or ""):
        wanted.append("setuptools")
    return f"python -m pip install {' '.join(wanted)}" if wanted else None
