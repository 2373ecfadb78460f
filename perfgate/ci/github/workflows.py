"""The workflow that `perfgate init` writes."""

import json
import re
from collections.abc import Mapping
from importlib import metadata
from typing import NamedTuple

from perfgate.common.text import dig
from perfgate.errors import PerfgateError
from perfgate.git import Repository, revisions

PATH = ".github/workflows/perfgate.yml"
PLACEHOLDER = "OWNER/perfgate"
CACHE = "actions/cache@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5"


class Step(NamedTuple):
    run: str = ""
    uses: str = ""
    inputs: Mapping[str, object] = {}


def compose(repo: Repository, steps: list[Step], action: str | None, runner: str | None = None) -> str:
    """`steps` install what the benchmarks need. With a `runner`'s labels, it measures there alone."""
    return render(steps, revisions.default_branch(repo) or "main", action or _own_origin(), runner)


def render(steps: list[Step], branch: str, action: str, runner: str | None = None) -> str:
    import jinja2

    named = re.fullmatch(r"([\w.-]+/[\w.-]+)@([\w./-]+)", action)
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
    return environment.get_template("three_jobs.yml.jinja" if runner else "workflow.yml.jinja").render(
        runner=json.dumps([label.strip() for label in (runner or "").split(",")]),
        branch_literal="'{}'".format(branch.replace("'", "''")),
        repository=named[1],
        ref=named[2],
        branch=json.dumps(branch),
        steps=steps,
        as_yaml=_as_yaml,
    )


def _own_origin() -> str:
    """The GitHub repository and commit that this perfgate was installed from, if it was."""
    try:
        origin = json.loads(metadata.distribution("perfgate").read_text("direct_url.json") or "{}")
    except (metadata.PackageNotFoundError, ValueError):
        origin = {}
    repository = re.search(r"github\.com[/:]([\w.-]+/[\w.-]+?)(\.git)?/?$", str(origin.get("url")))
    commit = dig(origin, "vcs_info", "commit_id")
    return f"{repository[1]}@{commit}" if repository and commit else f"{PLACEHOLDER}@main"


def _as_yaml(value: object) -> str:
    """JSON is YAML too, but a command reads better without quotes."""
    is_plain = isinstance(value, str) and re.fullmatch(r"[a-z~](?:[^\n:#]|:(?=\S))*", value) and " " in value
    return str(value) if is_plain else json.dumps(value, ensure_ascii=False)
