"""`perfgate profile`: take every profile afresh."""

from perfgate.common.progress import Progress
from perfgate.config.policy import policy_for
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
    repo: Repository, revision: Revision, config: Config, progress: Progress, *, caching: bool = True
) -> tuple[Profiled, list[Snapshot]]:
    python = interpreter.find(config, repo.root)
    with open_workspace() as workspace:
        side = Side(revision.label, repo, revision, config, python, workspace)
        profilers = [profiler_for(side, suite, progress) for suite in config.benchmarks]
        summaries = [summary for profiler in profilers for summary in _profile_suite(profiler, config)]
    snapshots = [profiler.snapshot for profiler in profilers]
    cache = Cache(repo, config.store)
    if caching:
        cache.ref.update(cache.saving(snapshots), "Cache profiles")
    warnings = side.warnings + cache.warnings
    return Profiled(
        revision=revision, interpreter=python.key, benchmarks=summaries, warnings=warnings
    ), snapshots


def _profile_suite(profiler: Profiler, config: Config) -> list[ProfileSummary]:
    suite = profiler.instance.name

    def is_wanted(name: str) -> bool:
        return not policy_for(config, suite, name).exclude

    if not (is_wanted(suite) or config.overrides):
        return []
    try:
        inventory = profiler.inventory()
    except Failure as failure:
        return [ProfileSummary(name=suite, error=f"it {failure}\n{failure.output}")]
    if not (inventory.modules or inventory.broken or inventory.skipped):
        paths = ", ".join(profiler.instance.suite.paths)
        raise PerfgateError(
            f"No benchmarks found for [benchmarks.{suite}] in {paths}. Check 'path' and 'harness'."
        )
    wanted = {name: module for name, module in inventory.modules.items() if is_wanted(name)}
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
