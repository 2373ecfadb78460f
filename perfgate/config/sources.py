"""Where each side's config comes from, and whose rules judge."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from perfgate.common import inputs
from perfgate.common.text import some
from perfgate.config import predictors
from perfgate.config.parsing import parse
from perfgate.errors import PerfgateError
from perfgate.git import Repository
from perfgate.harnesses import harness_named
from perfgate.model.config import Config, Rules, Setup
from perfgate.model.plan import Revision

FILE_NAMES = ("perfgate.toml", "pyproject.toml")
_POLICY_KEYS = (
    *Rules.__struct_fields__,
    "budget",
    "inconclusive",
    "interpretation",
    "overrides",
    "predictor",
    "store",
)


def from_file(repo: Repository, path: Path) -> Config:
    return _anchored(repo, from_path(path))


def from_path(path: Path) -> Config:
    config = _read(path, str(path))
    if config is None:
        raise PerfgateError(f"{path} has no [tool.perfgate] table. Run `perfgate init` to write a config.")
    return config


def _read(path: Path, origin: str) -> Config | None:
    return parse(inputs.load(path, inputs.CONFIG_BYTES), origin)


def nearest(folder: Path) -> Config:
    """For commands that need no repository: the config of the project around a folder, or the defaults."""
    root = next((each for each in (folder, *folder.parents) if (each / ".git").exists()), folder)
    folders = (each for each in (folder, *folder.parents) if each.is_relative_to(root))
    for path in (each / name for each in folders for name in FILE_NAMES):
        if path.exists() and (config := _read(path, str(path))):
            return config
    return Config()


def from_work_tree(repo: Repository, names: tuple[str, ...] = ()) -> Config | None:
    for name in names or repo.outwards(FILE_NAMES):
        path = repo.root / name
        if path.exists() and (config := _read(path, name)):
            return _anchored(repo, config)
    return None


def from_revision(repo: Repository, revision: Revision, names: tuple[str, ...] = ()) -> Config | None:
    names = names or repo.outwards(FILE_NAMES)
    blobs = repo.blobs(f"{revision.tree}:{name}" for name in names)
    for name in names:
        data = blobs.get(f"{revision.tree}:{name}")
        if data is not None and (config := parse(data, f"{name} ({revision.label})")):
            return _anchored(repo, config)
    return None


def _anchored(repo: Repository, config: Config) -> Config:
    """An absolute path into the work tree would give both sides one copy, so it becomes relative."""
    for suite in config.benchmarks.values():
        suite.path = [
            str(real.relative_to(repo.root))
            if Path(path).is_absolute() and (real := Path(path).resolve()).is_relative_to(repo.root)
            else path
            for path in suite.paths
        ]
    return config


def load_setup(
    repo: Repository,
    base: Revision,
    head: Revision,
    explicit: Path | None = None,
    names: tuple[str, ...] = (),
) -> Setup:
    """The configs of a check. Rules come from base, so that a change cannot weaken its own gate."""
    if explicit:
        config = from_file(repo, explicit)
        return _completed(Setup(base=config, head=config, policy=config), _beside(explicit.parent, repo.root))
    names = names or repo.outwards(FILE_NAMES)
    at_head, notices = from_revision(repo, head, names), []
    try:
        at_base = from_revision(repo, base, names)
    except PerfgateError as error:
        if at_head is None:
            raise
        at_base = None
        notices.append(f"Head's config serves both sides, because the one at base is invalid. {error}")
    if at_base and at_head:
        policy = replace(at_base, benchmarks=at_head.benchmarks | at_base.benchmarks)
        added = [text for text in at_head.assertions if text not in at_base.assertions]
        setup = Setup(
            base=at_base, head=at_head, policy=policy, notices=_edits(at_base, at_head), new_assertions=added
        )
        return _completed(replace(setup, files=list(names)), partial(repo.read, base.tree))
    if at_base:
        notices.append("This change removes perfgate's config. The one at base serves both sides.")
    only = at_base or at_head or from_work_tree(repo, names)
    if only is None:
        raise PerfgateError(f"No config found in {' or '.join(names)}. Run `perfgate init` to write one.")
    setup = Setup(base=only, head=only, policy=only, files=list(names), notices=notices)
    setup.new_assertions = [] if at_base else only.assertions
    return _completed(
        setup,
        partial(repo.read, (base if at_base else head).tree) if at_base or at_head else _beside(repo.root),
    )


def _beside(*folders: Path) -> Callable[[str], bytes | None]:
    def read(name: str) -> bytes | None:
        found = (path for each in folders if os.path.exists(path := each / name))
        return next((inputs.load(path, inputs.METADATA_BYTES) for path in found), None)

    return read


def _completed(setup: Setup, read: Callable[[str], bytes | None]) -> Setup:
    if not setup.suites:
        raise PerfgateError(
            "No benchmarks found: the config has no [benchmarks.NAME] table. Add one, or run `perfgate init`."
        )
    suites = [
        name
        for config in (setup.base, setup.head)
        for name, each in config.benchmarks.items()
        if not harness_named(each.harness).is_single_benchmark
    ]
    for name in setup.suites:
        if name.startswith(tuple(f"{suite}/" for suite in suites)):
            raise PerfgateError(
                f"[benchmarks.{name}] could be taken for a benchmark of another suite. Rename it."
            )
    return replace(setup, predictor=predictors.load(setup.policy, read))


def _edits(base: Config, head: Config) -> list[str]:
    notices = [
        f"This change removes or edits the assertion {text}"
        for text in base.assertions
        if text not in head.assertions
    ]
    rules = [key for key in _POLICY_KEYS if getattr(base, key) != getattr(head, key)]
    for name, before in base.benchmarks.items():
        after = head.benchmarks.get(name)
        if after is None:
            notices.append(f"This change removes [benchmarks.{name}] from the config.")
            continue
        if before.definition != after.definition:
            notices.append(f"This change edits [benchmarks.{name}] in the config.")
        rules += [
            f"benchmarks.{name}.{key}"
            for key in Rules.__struct_fields__
            if getattr(before, key) != getattr(after, key)
        ]
    if rules:
        notices.append(
            f"This change edits the gate's rules ({some(rules)}). The rules at base judge it; "
            "try the new ones with --config."
        )
    return notices
