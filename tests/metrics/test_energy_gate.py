"""Energy in a check, on a simulated machine whose power the benchmarks set."""

import json
import random
from contextlib import nullcontext

import pytest
from testbed.projects import ASV
from testbed.simulated_rapl import INTEL, LOAD, Machine

from perfgate.common.progress import Progress
from perfgate.config.policy import policy_for
from perfgate.gate import acceptance, measuring
from perfgate.gate.verdict import conclude
from perfgate.harnesses.session import BenchmarkProcess, Session, Trial
from perfgate.metrics.energy import verdict
from perfgate.metrics.energy.rapl import Rapl
from perfgate.metrics.judging import MetricRule, judge
from perfgate.model.config import Config
from perfgate.model.plan import Revision
from perfgate.model.report import Acceptance, Comparison, Report, Row
from perfgate.probe.counters import Count
from perfgate.report import markdown, terminal
from perfgate.sampling.experiment import Arm
from perfgate.sampling.paired import PairedExperiment
from perfgate.sampling.scheduler import Scheduler
from perfgate.store.history import HistoryStore
from perfgate.workspace.readings import Span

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
    [
        ("", "pass", 0),
        ('threshold = { energy = "9%" }', "pass", 1),
        ('metrics = ["memory", "energy"]', "error", 2),
        ('metrics = ["memory"]', "pass", 0),
    ],
)
def test_without_counters_it_says_why_and_fails_only_if_required(
    project, tmp_path, metrics, verdict, mentions
):
    project.commit({"perfgate.toml": f'{metrics}\n[benchmarks.c]\ncommand = "true"\nthreshold = "900%"'})
    project.commit({})
    answer = project.check("--all", "--markdown", tmp_path / "c.md", env={"PERFGATE_POWERCAP": "/nowhere"})
    assert (answer["verdict"], answer["warnings"]) == (verdict, [])
    assert "energy" not in answer.rows["c"]["metrics"]
    assert (tmp_path / "c.md").read_text().count("has no RAPL zone") == mentions
    assert ("unavailable" in json.dumps(answer["energy"])) == (metrics != 'metrics = ["memory"]')


def test_one_domain_can_gate_and_one_that_the_machine_lacks_is_an_error(project, tmp_path):
    rules = '[overrides."*core"]\nenergy_domain = "core"\n[overrides."*gpu"]\nenergy_domain = "uncore"\n'
    suite = "import lib\n" + "".join(f"def time_{name}():\n    lib.work()\n" for name in ("core", "gpu"))
    top = 'window = "50ms"\nthreshold = "25%"\nmetrics = ["energy"]\nbenchmark_budget = "5s"\n'
    files = {"perfgate.toml": top + ASV + rules, "load.py": LOAD, "benchmarks/b.py": suite}
    project.commit(files | {"lib.py": LIBRARY.format(20)})
    project.commit({"lib.py": LIBRARY.format(100)})
    with Machine(tmp_path / "sys", INTEL).running() as machine:
        answer = project.check(env=machine.env)
    assert answer.outcomes == {"s/b.time_core": "regressed", "s/b.time_gpu": "error"}
    assert "has no domain 'uncore', only" in json.dumps(answer.rows["s/b.time_gpu"])
    energy = answer.rows["s/b.time_core"]["metrics"]["energy"]
    power = energy["detail"]["power"]
    assert power["total"] == ["core"]
    # The package and the memory draw twice what the cores do.
    assert energy["head"] == pytest.approx(power["head"]["domains"]["core"], rel=0.3)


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
    """Stands in for the sessions, the clock and the counter: runs draw what `watts` says."""

    def __init__(self, watts, seconds=0.001, number=0, **kind):
        self.clock, self.joules, self.runs = 0.0, 0.0, []
        self.watts = watts
        self.trial = Trial(seconds, {"time": "s", "cpu": "s"}, number, **{"can_be_metered": True} | kind)

    def mark(self):
        return [Count(self.clock, round(self.joules * 1e6), self.clock)]

    def measure(self, budget=600, benchmarks=1, **rules):
        policy, sides = policy_for(Config(**rules), "s", "s"), [BenchSide(self, side) for side in (0, 1)]
        experiments = [
            PairedExperiment(name, {each.side: Arm(name, each) for each in sides}, policy, MetricRule(policy))
            for name in (f"s/{index}" for index in range(benchmarks))
        ]
        scheduler = Scheduler(budget, Progress(), random.Random(1), lambda: self.clock)
        scheduler.try_out(experiments)
        warnings = measuring.measure(experiments, 0.01, scheduler)
        self.warnings = [each for each in warnings if "Something else" not in each]
        self.experiments, self.energy = experiments, experiments[0].series.get("energy")
        return {
            metric: each.comparison for metric, each in judge(experiments[0].series, policy, 0.01).items()
        }


class BenchSide(Session, BenchmarkProcess):
    runs_per_process = 15

    def __init__(self, bench, side):
        self._bench, self.side = bench, side

    def open(self, options):
        return self

    def process(self, name, timeout, seed):
        return nullcontext(self)

    def trial(self):
        return self._bench.trial

    def run(self, number, seed):
        bench, seconds = self._bench, number * self._bench.trial.seconds
        bench.joules += bench.watts(self.side, bench.clock) * seconds
        bench.clock += seconds
        return dict.fromkeys(bench.trial.units, bench.trial.seconds)

    def metered_run(self, number, seed, counters):
        bench, seconds = self._bench, number * self._bench.trial.seconds
        bench.runs.append((self.side, number))
        first, reading = bench.mark(), self.run(number, seed)
        return reading, Span(first, bench.mark(), seconds, seconds)


@pytest.fixture
def bench(tmp_path, monkeypatch):
    with Machine(tmp_path / "sys").running() as machine:
        monkeypatch.setenv("PERFGATE_POWERCAP", str(machine.root))
        meter = Rapl()
    meter.paces["package-0"] = meter.paces["package-0"]._replace(interval=0.001)
    monkeypatch.setattr("perfgate.metrics.energy.budget.Rapl", lambda: meter)
    monkeypatch.setattr("perfgate.metrics.energy.surroundings.idle_watts", lambda meter: 10)
    return Bench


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


def test_energy_that_stays_undecided_stops_at_its_allowance_and_time_goes_on(bench):
    noise = random.Random(3)
    machine = bench(lambda side, clock: noise.uniform(5, 50))
    found = machine.measure(benchmark_budget="2s", threshold={"energy": "0.1%"})
    assert (found["energy"].outcome, found["time"].outcome) == ("inconclusive", "unchanged")
    assert found["time"].note is None
    assert 2 < machine.experiments[0].meters["energy"].seconds < 6.5


def test_a_counter_that_stops_midway_leaves_no_reading(bench):
    machine = bench(lambda side, clock: 20 * (clock < 1.5))
    assert set(machine.measure()) == {"time", "cpu"}
    assert (machine.energy.groups, machine.energy.missing) == ([], "the RAPL counters stopped moving")


@pytest.mark.parametrize("is_self_timed", [True, False])
def test_only_harnesses_that_time_themselves_give_estimates(bench, is_self_timed):
    machine = bench(lambda side, clock: 20, is_self_timed=is_self_timed)
    row = Row(name="s", outcome="unchanged", metrics=machine.measure())
    verdict.add_detail(row, machine.energy, machine.experiments[0].policy)
    assert ("an estimate" in (row.metrics["energy"].note or "")) == is_self_timed


def test_a_results_command_cannot_be_metered(project, tmp_path):
    table = """[benchmarks.r]\nharness = "results"\ncommand = "printf 'benchmark,value,unit\\\\na,1,s'"\n"""
    project.commit({"perfgate.toml": 'metrics = ["time", "energy"]\n' + table})
    project.commit({})
    with Machine(tmp_path / "sys").running() as machine:
        answer = project.check("--all", env=machine.env)
    assert answer.outcomes == {"r/a": "error"}
    assert "`results` command" in answer["energy"]["reason"]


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
