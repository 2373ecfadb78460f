"""Traces a command's Node processes: V8's block coverage for reach and work, its CPU profile for stacks."""

from perfgate.diff import kinds
from perfgate.languages.table import is_javascript
from perfgate.model.profile import Profile, Reach
from perfgate.tracers.coverage import Sources
from perfgate.tracers.native.binary import is_program
from perfgate.tracers.node import coverage
from perfgate.tracers.node.coverage import Ran
from perfgate.tracers.node.reports import NodeReports, ParsedScript
from perfgate.tracers.node.scripts import Scripts
from perfgate.tracers.tracer import Stack, Trace, Tracer
from perfgate.workspace.side import Side


class NodeTracer(Tracer[NodeReports]):
    def trace(self, reports: NodeReports) -> Trace:
        scripts = Scripts.of(self.instance.side)
        ran, gaps = Ran(scripts), set()
        covered: list[ParsedScript] = []
        uncovered: list[ParsedScript] = []
        for phase in ("cold", "warm"):
            ran.coverage.work.clear()  # Functions add up over the runs, but work is that of the last.
            parsed = {thread: reports.scripts(phase, thread) for thread in reports.threads(phase)}
            reported = set()
            for thread, report in reports.read(phase, "coverage"):
                ran.add(report, parsed.get(thread, {}))
                reported.add(thread)
                if thread not in parsed and any(scripts.name(each["url"]) for each in report["result"]):
                    gaps.add("one of its Node threads could not be traced")
            if not reports.main_threads(phase) <= reported:
                gaps.add("one of its Node processes ended without a trace")
            for thread, found in parsed.items():
                (covered if thread in reported else uncovered).extend(found.values())
        stacks = sampled_stacks(reports, self.instance.side)
        reach, explained = coverage.loaded(scripts, covered)
        reach |= Reach(functions=ran.names(of_functions=True), names=ran.names(of_functions=False), gaps=gaps)
        count_whole(reach, uncovered, scripts)
        profile = Profile(reach=reach, costs=scripts.sources.costs(ran.coverage, stacks))
        return Trace(profile, {"node": stacks}, explained)


def count_whole(reach: Reach, uncovered: list[ParsedScript], scripts: Scripts) -> None:
    """Any function may have run in the scripts of a thread whose coverage is unknown."""
    other, _ = coverage.loaded(scripts, uncovered)
    whole = other.opened | other.compiled["javascript"]
    reach.opened |= whole
    reach.compiled["javascript"] -= whole
    reach.built |= other.built
    reach.inputs |= other.inputs


def sampled_stacks(reports: NodeReports, side: Side) -> list[Stack]:
    return [
        stack
        for thread, report in reports.read("sample", "cpu")
        for stack in coverage.stacks(report, reports.scripts("sample", thread), Scripts.of(side))
    ]


def account_for_files(trace: Trace, sources: Sources) -> None:
    """Leave among the files that were opened only those that the trace of the scripts does not explain."""
    reach, scripts = trace.profile.reach, Scripts.of(sources.side)
    # The lock file stands for installed packages, and a copy of the repository's code for its original.
    for paths in (reach.built, reach.opened):
        installed = {path for path in paths if "node_modules/" in path and path not in sources.tracked}
        paths -= installed
        reach.opened.update(filter(None, map(scripts.name, installed)))
    reach.opened -= reach.compiled["javascript"] | trace.explained
    reach.built = (reach.built - trace.explained) | (reach.opened & sources.side.products)
    if not any(is_program(sources.side.root / path) for path in reach.built):
        reach.built_digests = sources.side.digests(reach.built)
    # Such as a tarball or a patch that is installed, or the settings of a compiler.
    reach.inputs |= {
        path
        for path in reach.read_by_build
        if not (kinds.is_build_file(path) or kinds.is_documentation(path) or is_javascript(path))
    }
