"""`perfgate profile`: take every profile afresh."""

from collections.abc import Sequence
from functools import partial
from operator import attrgetter

from msgspec.structs import replace

from perfgate.common.progress import Progress
from perfgate.config.narrowing import Narrowing
from perfgate.config.policy import excludes_suite, policy_for
from perfgate.errors import PerfgateError
from perfgate.git import Repository
from perfgate.harnesses.profiler import Profiler
from perfgate.model.config import Config
from perfgate.model.overview import FunctionSummary, Profiled, ProfileSummary
from perfgate.model.plan import Revision
from perfgate.model.profile import Profile, Snapshot
from perfgate.selection.profiling import profiler_for
from perfgate.store.cache import Cache
from perfgate.workspace import interpreter
from perfgate.workspace.processes import Failure
from perfgate.workspace.side import Side
from perfgate.workspace.workspace import open_workspace


def profile_all(
    repo: Repository,
    revision: Revision,
    config: Config,
    progress: Progress,
    *,
    caching: bool = True,
    keywords: Sequence[str] = (),
) -> tuple[Profiled, list[Snapshot]]:
    python, cache = interpreter.find(config, repo.root), Cache(repo, config.store)
    narrowing = Narrowing(config, keywords)
    with open_workspace() as workspace:
        side = Side(revision.label, repo, revision, config, python, workspace)
        profilers = [profiler_for(side, suite, progress) for suite in config.benchmarks]
        snapshots = [profiler.snapshot for profiler in profilers]
        for snapshot in snapshots:
            _resume(snapshot, cache)
        try:
            summaries = [
                each for profiler in profilers for each in profile_suite(profiler, config, narrowing)
            ]
        except KeyboardInterrupt:
            workspace.verify()
            if caching and (
                begun := [replace(each, is_interrupted=True) for each in snapshots if each.profiles]
            ):
                cache.ref.update(cache.saving(begun), "Cache profiles")
            raise
    listed = [name for each in snapshots if each.inventory for name in each.inventory.modules]
    narrowing.refuse_if_none_of(listed + [each.name for each in summaries])
    if caching:
        cache.ref.update(cache.saving(snapshots), "Cache profiles")
    warnings = side.warnings + cache.warnings
    return Profiled(
        revision=revision, interpreter=python.key, benchmarks=summaries, warnings=warnings
    ), snapshots


def _resume(snapshot: Snapshot, cache: Cache) -> None:
    """Take over what an interrupted run found on the same tree, in the same environment."""
    key = attrgetter("recipe", "interpreter", "environment", "tree")
    for earlier in cache.snapshots(snapshot.suite):
        if earlier.is_interrupted and key(earlier) == key(snapshot):
            snapshot.loads, snapshot.profiles = dict(earlier.loads), dict(earlier.profiles)


def profile_suite(profiler: Profiler, config: Config, narrowing: Narrowing) -> list[ProfileSummary]:
    suite = profiler.instance.name

    def is_wanted(name: str) -> bool:
        return narrowing.admits(name) and not policy_for(config, suite, name).exclude

    if excludes_suite(config, suite):
        return []
    profiler.leave_out(partial(narrowing.leaves_out, suite))
    try:
        inventory = profiler.inventory()
    except Failure as failure:
        return [ProfileSummary(name=suite, error=f"it {failure}\n{failure.output}")]
    if not (any(inventory.listed) or inventory.left_out):
        paths = ", ".join(profiler.instance.suite.paths)
        raise PerfgateError(
            f"No benchmarks found for [benchmarks.{suite}] in {paths}. Check 'path' and 'harness'."
        )
    modules, done = inventory.modules, profiler.snapshot.profiles
    wanted = {name: modules[name] for name in modules if is_wanted(name) and name not in done}
    profiler.profile(wanted, lambda name: policy_for(config, suite, name))
    summaries = [_summary(name, profiler.snapshot.whole(name)) for name in profiler.snapshot.profiles]
    summaries += [ProfileSummary(name=n, error=f"it {f}\n{f.output}") for n, f in profiler.failures.items()]
    summaries += [
        ProfileSummary(name=f"{suite}/{path}", error=text) for path, text in inventory.broken.items()
    ]
    summaries += [
        ProfileSummary(name=f"{suite}/{path}", skip=text) for path, text in inventory.skipped.items()
    ]
    return [summary for summary in summaries if is_wanted(summary.name)]


def _summary(name: str, profile: Profile) -> ProfileSummary:
    functions = [
        FunctionSummary(path, function, profile.cost(path, function).share, profile.cost(path, function).work)
        for path, names in profile.reach.functions.items()
        for function in names
    ]
    return ProfileSummary(
        name=name,
        seconds=profile.seconds,
        work=profile.work,
        functions=sorted(functions, key=lambda each: (-each.share, -each.work, each.path, each.name)),
        opened=sorted(profile.reach.opened),
        gaps=sorted(profile.reach.gaps),
        skip=profile.skip,
    )
