"""Energy in a check, on a simulated machine whose power the benchmarks set."""

import json
import random
from contextlib import nullcontext
from types import SimpleNamespace

import pytest
from testbed.projects import ASV
from testbed.simulated_rapl import INTEL, LOAD, Machine

from perfgate.common.progress import Progress
from perfgate.config.policy import policy_for
from perfgate.gate import acceptance
from perfgate.gate.verdict import conclude
from perfgate.harnesses.session import SuiteInstance, Trial
from perfgate.metrics.energy import meter, verdict
from perfgate.metrics.energy.rapl import Rapl
from perfgate.metrics.judging import judge
from perfgate.model.config import Config, Suite
from perfgate.model.plan import Revision
from perfgate.model.report import Acceptance, Comparison, Report, Row
from perfgate.probe.counters import Count
from perfgate.report import markdown, terminal
from perfgate.sampling import scheduler
from perfgate.sampling.experiment import Experiment
from perfgate.store.history import HistoryStore

LIBRARY = "from load import draw\n\n\ndef work():\n    draw({}, 0.004)\n\n\ndef rest():\n    return 1\n"
EVERY_HARNESS = {
    "perfgate.toml": f"""
window = "60ms"
threshold = "25%"
metrics = ["time", "energy"]
benchmark_budget = "5s"
{ASV}
[benchmarks.t]
harness = "pytest"
path = "tests"

[benchmarks.c]
command = "python -S run.py"
""",
    "load.py": LOAD,
    "lib.py": LIBRARY.format(20),
    "run.py": "import lib\nfor _ in range(8):\n    lib.work()\n",
    "benchmarks/b.py": "import lib\n\n\ndef time_work():\n    lib.work()\n",
    "pytest.ini": "[pytest]\naddopts = --strict-markers --energy\n",
    "tests/test_it.py": """
        import lib
        import pytest


        @pytest.mark.energy
        def test_work(tmp_path):
            (tmp_path / "once").mkdir()
            lib.work()


        @pytest.mark.energy
        def test_rest():
            assert lib.rest()


        def test_unmarked():
            lib.work()
        """,
}


def test_more_energy_in_the_same_time_fails_in_every_harness(project, tmp_path):
    project.commit(EVERY_HARNESS)
    project.commit({"lib.py": LIBRARY.format(100)})
    with Machine(tmp_path / "sys", INTEL, wraps_at=150).running("truncate") as machine:
        answer = project.check("--markdown", tmp_path / "comment.md", env=machine.env)
    measured = ["s/b.time_work", "t/tests/test_it.py::test_work", "c"]
    assert answer.outcomes == dict.fromkeys(measured, "regressed") | {
        "t/tests/test_it.py::test_rest": "skipped"
    }
    assert (answer.code, answer["energy"]["status"]) == (1, "measured")
    for name in measured:
        energy, time = (answer.rows[name]["metrics"][metric] for metric in ("energy", "time"))
        assert (energy["unit"], energy["outcome"]) == ("J", "regressed")
        assert time["outcome"] != "regressed"
        assert 10 < energy["base"] / time["base"] < 80
        assert energy["detail"]["effect_size"] > 0.6
        assert energy["detail"]["power"]["head"]["watts"] > 2 * energy["detail"]["power"]["base"]["watts"]
        assert set(energy["detail"]["power"]["base"]["domains"]) == {"package", "core", "dram", "psys"}
    comment = (tmp_path / "comment.md").read_text()
    assert comment.count("█") >= 6
    assert "package plus dram for one operation, and includes idle power (" in comment
    [record] = HistoryStore(project.repo, "refs/perfgate").records()
    assert len(record.samples[0].benchmarks["c"]["energy"].groups) >= 6


@pytest.mark.parametrize(
    ("metrics", "verdict", "mentions"),
    [("", "pass", 1), ('metrics = ["memory", "energy"]', "error", 2), ('metrics = ["memory"]', "pass", 0)],
)
def test_without_counters_it_says_why_and_fails_only_if_required(
    project, tmp_path, metrics, verdict, mentions
):
    project.commit({"perfgate.toml": f'{metrics}\nthreshold = "900%"\n[benchmarks.c]\ncommand = "true"'})
    project.commit({})
    answer = project.check("--all", "--markdown", tmp_path / "c.md", env={"PERFGATE_POWERCAP": "/nowhere"})
    assert (answer["verdict"], answer["warnings"]) == (verdict, [])
    assert "energy" not in answer.rows["c"]["metrics"]
    assert (tmp_path / "c.md").read_text().count("has no RAPL zone") == mentions
    assert ("unavailable" in json.dumps(answer["energy"])) == bool(mentions)


def test_an_assertion_can_be_about_energy(project, tmp_path):
    both = (
        "from load import draw\ndef time_cool():\n    draw(20, 0.004)\ndef time_hot():\n    draw(90, 0.004)\n"
    )
    project.commit({"perfgate.toml": f'window = "50ms"\n{ASV}', "load.py": LOAD, "benchmarks/b.py": both})
    with Machine(tmp_path / "sys").running() as machine:
        done = project.run("assert", "energy(time_hot) < energy(time_cool)", env=machine.env)
    assert done.returncode == 1
    assert "mJ" in done.stdout


class Bench:
    """Stands in for the hosts and the counter: runs take no time, and draw what `watts` says."""

    def __init__(self, monkeypatch, watts, seconds=0.001, number=0):
        self.clock, self.joules, self.runs = 0.0, 0.0, []
        self._watts, self._trial = watts, Trial(seconds, {"time": "s", "cpu": "s"}, number)
        monkeypatch.setattr(scheduler, "start_host", lambda instance, *_: self._host(instance.side))

    def _host(self, side):
        worker = SimpleNamespace(trial=lambda: self._trial, run=lambda number, seed: self._run(side, number))
        nothing = dict.fromkeys(("wait_until_loaded", "close"), lambda: None)
        return SimpleNamespace(
            runs_per_process=15, load_seconds=0, worker=lambda *_: nullcontext(worker), **nothing
        )

    def _run(self, side, number):
        first, seconds = self._mark(), number * self._trial.seconds
        self.joules += self._watts(side, self.clock) * seconds
        self.clock += seconds
        if tap := meter.TAP.get():
            tap.spans.append(meter.Span(first, self._mark(), seconds, seconds))
            self.runs.append((side, number))
        return dict.fromkeys(self._trial.units, self._trial.seconds)

    def _mark(self):
        return [Count(self.clock, round(self.joules * 1e6), self.clock)]

    def measure(self, budget=600, benchmarks=1, harness="asv", **rules):
        policy = policy_for(Config(**rules), "s", "s")
        instances = tuple(SuiteInstance(side, "s", Suite(harness=harness)) for side in (0, 1))
        experiments = [Experiment(f"s/{index}", instances, ("", ""), policy) for index in range(benchmarks)]
        sampler = scheduler.Sampler(budget, Progress(), random.Random(1))
        sampler.try_out(experiments)
        self.warnings = [each for each in sampler.measure(experiments) if "Something else" not in each]
        self.experiments, self.energy = experiments, experiments[0].series.get("energy")
        return {
            metric: each.comparison for metric, each in judge(experiments[0].series, policy, 0.01).items()
        }


@pytest.fixture
def bench(tmp_path, monkeypatch):
    with Machine(tmp_path / "sys").running() as machine:
        monkeypatch.setenv("PERFGATE_POWERCAP", str(machine.root))
        meter = Rapl()
    meter.paces["package-0"] = meter.paces["package-0"]._replace(interval=0.001)
    monkeypatch.setattr("perfgate.metrics.energy.budget.Rapl", lambda: meter)
    monkeypatch.setattr("perfgate.metrics.energy.surroundings.idle_watts", lambda meter: 10)
    monkeypatch.setattr("perfgate.metrics.instructions.has_counters", lambda: False)
    return lambda *args, **options: Bench(monkeypatch, *args, **options)


def test_short_calls_fill_the_window_and_time_keeps_its_own(bench):
    machine = bench(lambda side, clock: 20 + 2 * side, seconds=1e-6)
    found = machine.measure()
    assert (found["energy"].outcome, found["time"].outcome) == ("regressed", "unchanged")
    assert (found["energy"].base, found["energy"].change) == pytest.approx((20e-6, 0.1))
    assert all(200_000 <= number < 220_000 for _, number in machine.runs)
    # One pair warms up, and none is taken once energy is decided.
    assert len(machine.runs) == 2 * (found["energy"].processes + 1)


def test_a_machine_that_heats_up_is_not_blamed_on_either_side(bench):
    machine = bench(lambda side, clock: 20 + 3 * clock, seconds=0.02, number=1)
    assert machine.measure(threshold={"energy": "1%"})["energy"].outcome == "unchanged"
    assert {number for _, number in machine.runs} == {1}
    assert all(
        {machine.runs[at][0], machine.runs[at + 1][0]} == {0, 1} for at in range(0, len(machine.runs), 2)
    )


@pytest.mark.parametrize(("threshold", "outcome"), [("5%", "unchanged"), ({"energy": "1%"}, "regressed")])
def test_three_percent_needs_a_threshold_of_its_own(bench, threshold, outcome):
    noise = random.Random(2)
    machine = bench(lambda side, clock: (20 + 0.6 * side) * noise.gauss(1, 0.01))
    assert machine.measure(threshold=threshold)["energy"].outcome == outcome


@pytest.mark.parametrize(("window", "length"), [(None, 0.2), ("1s", 1), ("100ms", 0.1), ("1ms", 0.04)])
def test_the_window_follows_the_config_down_to_the_calibrated_minimum(bench, window, length):
    machine = bench(lambda side, clock: 20)
    machine.measure(window=window)
    assert machine.energy.power.window == pytest.approx(length)


def test_long_runs_need_no_extra_ones(bench):
    machine = bench(lambda side, clock: 20, seconds=3, number=1)
    assert machine.measure(benchmark_budget="1h")["energy"].base == pytest.approx(60)
    assert len(machine.runs) <= 2 * machine.experiments[0].pairs


def test_a_small_budget_drops_energy_before_time_unless_it_is_required(bench):
    machine = bench(lambda side, clock: 20)
    machine.measure(budget=7, benchmarks=4)
    missing = [experiment.series["energy"].missing for experiment in machine.experiments]
    assert missing == [None, None, "the budget is too small for it", "the budget is too small for it"]
    assert "The energy of 2 benchmarks is not measured" in machine.warnings[0]
    machine.measure(budget=7, benchmarks=4, metrics=["time", "energy"])
    assert all(experiment.series["energy"].groups for experiment in machine.experiments)
    assert "Energy cannot be decided within the budget" in machine.warnings[0]


def test_energy_that_stays_undecided_stops_at_its_allowance_and_time_goes_on(bench, monkeypatch):
    noise = random.Random(3)
    machine = bench(lambda side, clock: noise.uniform(5, 50))
    for module in ("sampling.scheduler", "metrics.energy.budget"):
        monkeypatch.setattr(f"perfgate.{module}.time", SimpleNamespace(monotonic=lambda: machine.clock))
    found = machine.measure(benchmark_budget="2s", threshold={"energy": "0.1%"})
    assert (found["energy"].outcome, found["time"].outcome) == ("inconclusive", "unchanged")
    assert found["time"].note is None
    assert 2 < machine.experiments[0].energy_seconds < 6.5


def test_a_counter_that_stops_midway_leaves_no_reading(bench):
    machine = bench(lambda side, clock: 20 * (clock < 1.5))
    assert set(machine.measure()) == {"time", "cpu"}
    assert (machine.energy.groups, machine.energy.missing) == ([], "the RAPL counters stopped moving")


@pytest.mark.parametrize(("harness", "estimated"), [("go", True), ("asv", False)])
def test_only_harnesses_that_time_themselves_give_estimates(bench, harness, estimated):
    machine = bench(lambda side, clock: 20)
    row = Row(name="s", outcome="unchanged", metrics=machine.measure(harness=harness))
    verdict.add_detail(row, machine.experiments[0].series, machine.experiments[0].policy)
    assert ("an estimate" in (row.metrics["energy"].note or "")) == estimated


def test_a_results_command_cannot_be_metered(bench):
    machine = bench(lambda side, clock: 20)
    machine.measure(harness="results", metrics=["time", "energy"])
    assert "`results` command" in machine.energy.missing


def report_of(**changes):
    def comparison(change):
        outcome = "regressed" if change > 0.05 else "improved" if change < -0.05 else "unchanged"
        return Comparison(
            base=1, head=1 + change, change=change, outcome=outcome, threshold=0.05, pairs=8, processes=8
        )

    row = Row(
        name="b", outcome="regressed", metrics={name: comparison(each) for name, each in changes.items()}
    )
    return Report(
        verdict="fail", exit_code=1, base=Revision("a", "a"), head=Revision("b", "b"), benchmarks=[row]
    )


@pytest.mark.parametrize(
    ("energy", "time", "note"),
    [
        (0.1, 0, "energy regressed (+10.0%), while time is unchanged (+0.0%)"),
        (0.1, -0.3, "energy regressed (+10.0%), while time improved (-30.0%)"),
        (0.01, 0.2, "energy is unchanged (+1.0%), while time regressed (+20.0%)"),
        (0.2, 0.1, None),
        (0.052, 0.048, None),
    ],
)
def test_the_verdict_points_out_when_energy_and_time_disagree(energy, time, note):
    report = conclude(conclude(report_of(energy=energy, time=time), Config()), Config())
    assert report.benchmarks[0].notes == [f"energy and time disagree: {note}"] * bool(note)
    for text in (markdown.render(report), terminal.render_report(report, False)):
        assert ("Energy and time disagree" in text) == bool(note)


@pytest.mark.parametrize(("energy", "accepted"), [(0.3, True), (0.9, False)])
def test_an_accepted_slowdown_covers_the_energy_that_it_costs(energy, accepted):
    report = acceptance.apply(
        report_of(energy=energy, time=0.3), [Acceptance(slowdowns={"b": {"time": 0.3}})]
    )
    assert report.benchmarks[0].accepted == accepted
