"""From some suites' experiments to their measurements, for the gate, earlier commits and bisection."""

from collections.abc import Mapping, Sequence

from perfgate.common.progress import Progress
from perfgate.common.quantities import seconds
from perfgate.common.text import some
from perfgate.gate import failures, measuring
from perfgate.gate.edited_benchmarks import BenchmarkEdit
from perfgate.gate.explaining import explain_regressions
from perfgate.gate.measuring import BenchmarkExperiment
from perfgate.gate.sides import Sides
from perfgate.gate.suite_pair import SuitePair
from perfgate.model.profile import Profile
from perfgate.model.results import Measurement, Suspect
from perfgate.report.wording import quantity
from perfgate.sampling.paired import BASE, HEAD
from perfgate.sampling.scheduler import Scheduler
from perfgate.selection.impact import Impact
from perfgate.selection.revision_pair import RevisionPair
from perfgate.stats.sequential import FALSE_ALARM_RATE
from perfgate.workspace.workspace import Workspace


def measure_benchmarks(
    pair: RevisionPair,
    suite_of: Mapping[str, str],
    workspace: Workspace,
    progress: Progress,
    alpha: float = FALSE_ALARM_RATE,
    suspects: Mapping[str, list[Suspect]] | None = None,
) -> dict[str, Measurement]:
    """Measure just these between two revisions. Each may spend `alpha`, and none is selected or profiled.

    Those that are given their `suspects` get an explanation if they regress.
    """
    with workspace.scope() as scope:
        sides = Sides(pair, scope)
        suites = [SuitePair(suite, pair, sides, progress) for suite in dict.fromkeys(suite_of.values())]
        for suite in suites:
            for name in suite.names():
                if name in suite_of:
                    suite.include(name, [])
        measurer = PairMeasurer(pair, sides, suites, progress)
        measurer.try_out()
        measurer.measure(measurer.align_edited(), alpha)
        results = {name: result for suite in suites for name, result in suite.results.items()}
        if suspects is not None:
            for name, result in results.items():
                result.suspects = suspects.get(name, [])
            explain_regressions(suites, pair.analysis.diff, progress)
    return results


def _why_time_proves_nothing(profile: Profile | None, impacts: list[Impact]) -> str | None:
    if profile and profile.runs_for_fixed_time:
        return (
            "it runs for a fixed time however slow the code is; give it its own 'harness' in the config, or "
            'harness = "results" if it reports its timings'
        )
    if unbuilt := [each.place.path for each in impacts if each.is_unbuilt]:
        return f"no extension was built from {some(unbuilt)}; set 'build' to a command that compiles it"
    return None


class PairMeasurer:
    def __init__(
        self, pair: RevisionPair, sides: Sides, suites: Sequence[SuitePair], progress: Progress
    ) -> None:
        self._analysis = pair.analysis
        self._sides = sides
        self._suites = suites
        self._scheduler = Scheduler(seconds(pair.setup.policy.budget), progress)

    def try_out(self) -> None:
        self._scheduler.try_out([each for suite in self._suites for each in suite.experiments])

    def align_edited(self) -> list[BenchmarkExperiment]:
        """Give both sides one version of each edited benchmark. Returns the experiments that run on both."""
        for suite in self._suites:
            self._compare_like_for_like(suite)
        return [each for suite in self._suites for each in suite.experiments if each.is_sound]

    def measure(self, sound: list[BenchmarkExperiment], alpha: float) -> list[str]:
        """Fill in each suite's results. Returns warnings about the budget and the machine."""
        warnings = measuring.measure(sound, alpha, self._scheduler)
        for suite in self._suites:
            for experiment in suite.experiments:
                self._conclude(suite, experiment)
            for result in suite.results.values():
                failures.refuse_full_disk(result)
        return warnings

    def conclude_settled(self) -> None:
        """After an interruption: fill in the results of those that need no more samples."""
        for suite in self._suites:
            for experiment in suite.experiments:
                if experiment.is_settled or experiment.failures:
                    self._conclude(suite, experiment)

    def _compare_like_for_like(self, suite: SuitePair) -> None:
        modules = {module for experiment in suite.experiments for module in experiment.modules}
        waiting = {}
        for index, experiment in enumerate(suite.experiments):
            if experiment.is_sound:
                edit = BenchmarkEdit(
                    experiment,
                    suite.known.profiles.get(experiment.name),
                    self._analysis,
                    modules,
                )
                result = suite.results[experiment.name]
                result.edited = edit.is_edited
                if edit.is_separable:
                    waiting[index] = edit.variants(self._sides)
                elif edit.is_edited:
                    result.notes.append("this change edits the script that it runs; each side ran its own")
        while attempts := {index: found for index, each in waiting.items() if (found := next(each, None))}:
            self._scheduler.try_out([variant for variant, _ in attempts.values()])
            for index, (variant, version) in attempts.items():
                if variant.is_sound:
                    del waiting[index]
                    suite.experiments[index] = variant
                    suite.results[variant.name].notes.append(
                        f"this change edits it; both sides ran {version}'s version"
                    )
        for index in waiting:
            result = suite.results[suite.experiments[index].name]
            result.status = "incomparable"
            result.notes.append(
                "this change edits it, and neither version runs on both sides; each ran its own"
            )

    def _conclude(self, suite: SuitePair, experiment: BenchmarkExperiment) -> None:
        result = suite.results[experiment.name]
        profile = suite.known.profiles.get(experiment.name)
        if not experiment.is_sound:
            has_run = profile is not None and profile.reach.evidence != "static"
            is_hampered = bool(self._sides.caveat or self._sides.base.hidden)
            failures.explain(result, experiment, base_should_work=has_run or is_hampered)
            result.notes += self._sides.hiding_notes(result.output)
            return
        result.series, result.alpha, result.seconds = (
            experiment.series,
            experiment.alpha,
            round(experiment.seconds, 3),
        )
        if not experiment.processes:
            first, second = (experiment.trials[side].seconds for side in (BASE, HEAD))
            result.notes.append(f"a single trial took {first:.3g} s at base and {second:.3g} s at head")
        result.screened = experiment.screening == "cleared"
        if experiment.screening == "failed":
            result.reasons.append("it is measured in full, because a short look did not clear it")
        impacts = self._analysis.impacts(profile.reach) if profile else []
        places = [str(each.place) for each in impacts if each.is_in_first_call]
        if places and experiment.trials[HEAD].warm_up:
            first, second = (experiment.trials[side].first_seconds for side in (BASE, HEAD))
            result.notes.append(
                f"only its first call runs {some(places)}, and that call is not judged: in one trial it took "
                f"{quantity(first, 's')} at base and {quantity(second, 's')} at head"
            )
        result.caveat = self._sides.caveat_for(profile) or _why_time_proves_nothing(profile, impacts)
        if experiment.forgiven:
            failures.explain_flaky_base(result, experiment.forgiven)
