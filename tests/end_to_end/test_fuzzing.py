"""Every reader gives a result or a PerfgateError, and what it reads can be judged and shown.

PERFGATE_FUZZ=100 tries a hundred times as many files.
"""

import contextlib
import gzip
import json
import os
from types import SimpleNamespace

import msgspec
import pytest
from hypothesis import HealthCheck, event, given, settings
from hypothesis import strategies as st
from hypothesis.internal.conjecture import providers
from support.mutations import FORMULAS, damaged, damaged_bytes, damaged_text
from support.planning import planned
from support.result_files import csv_text, in_every_format, noisy, results
from testbed.histories import START, levels, pushes, row
from testbed.projects import costing

from perfgate.assertions import commands
from perfgate.assertions.formula import FormulaError
from perfgate.common import documents, inputs
from perfgate.compare.verdict import compare_results
from perfgate.config import predictors
from perfgate.config.parsing import parse
from perfgate.diff.requirements import changes_only_pins, dependency_change
from perfgate.errors import PerfgateError
from perfgate.gate.verdict import make_report
from perfgate.git import revisions
from perfgate.history import analysis, records, wording
from perfgate.history import rows as history_rows
from perfgate.history.dashboard import rendering
from perfgate.history.ordering import Ancestry
from perfgate.history.triage import feature_rows, labels
from perfgate.model.assertion import AssertionDecision
from perfgate.model.config import Config, Setup
from perfgate.model.history import Observation, Observations
from perfgate.model.plan import Decision, Place, Plan, Revision, Since
from perfgate.model.report import Report
from perfgate.model.results import Growth, Machine, Measurement, Pairing, Results, Series, Suspect
from perfgate.model.triage import Label, Notice, Ranker
from perfgate.report import assertions, markdown, terminal
from perfgate.store.cache import Cache, Ledger, Measured
from perfgate.store.packing import unpack
from perfgate.testing import evaluate
from perfgate.tracers import imported, pprof
from perfgate.tracers.coverage import Sources
from perfgate.training import greedy
from perfgate.training import rows as training_rows

EFFORT = int(os.environ.get("PERFGATE_FUZZ", 1))
pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@pytest.fixture(autouse=True)
def same_files_in_every_run(monkeypatch):
    """Hypothesis would mix in constants from whichever modules the tests before these have imported."""
    monkeypatch.setattr(
        providers.HypothesisProvider, "_maybe_draw_constant", lambda *_, **__: None, raising=False
    )


def fuzz(use, valid, examples, damage=damaged, refusal=PerfgateError):
    """`valid` holds what `damage` needs for each sound file, the file first. `use` must accept those."""
    for content, *_ in valid:
        use(content.encode() if damage is damaged else content)

    @settings(
        max_examples=examples * EFFORT,
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )
    @given(st.one_of([damage(*each) for each in valid]))
    def survives(content):
        try:
            use(content)
            event("read")
        except refusal as error:
            assert str(error)
            event("refused")

    survives()


def as_json(document):
    return documents.encode(document).decode(), "json"


def show(report):
    """In every format. JSON would turn a NaN into a null, which does not read back."""
    documents.decode(documents.encode(report), Report, "The verdict")
    terminal.render_report(report, is_terminal=False).encode()
    markdown.render(report, 65_000).encode()


@pytest.fixture
def saved(tmp_path):
    def save(data):
        (tmp_path / "file").write_bytes(data)
        return tmp_path / "file"

    return save


FILES = in_every_format(noisy(0.02, 6))
FAILURES = [
    "pkg: m\nUnit hits better=higher\nBenchmarkA-8 9 5 ns/op 2 hits 8 B/op\n"
    "--- FAIL: BenchmarkB-8\n  boom\nFAIL\n",
    '{"commit_hash": "c", "results": {"time_a": {"result": [1, null], "params": [["1", "2"]], '
    '"stats": [{"q_25": 0.9, "q_75": 1.1, "repeat": 9, "number": 2}, null]}}}',
    '{"benchmarks": [{"name": "a_mean", "real_time": 2, "hits": 3, "repetitions": 9}, '
    '{"name": "a_stddev", "real_time": 1, "hits": 1}, {"name": "b", "error_occurred": true}]}',
    '{"benchmarks": [{"name": "a", "stats": {"median": 2, "iqr": 0.1, "rounds": 9, "iterations": 2}}]}',
    '[{"benchmark": "a", "mode": "sample", "primaryMetric": {"score": 2, "scoreUnit": "ms/op", '
    '"rawDataHistogram": [[[[2, 3]]]]}, "secondaryMetrics": {"gc.alloc.rate.norm": {"score": 8, '
    '"scoreUnit": "B/op", "rawData": [[8]]}}}]',
    '[{"name": "a", "hz": 50, "rme": 1, "samples": 9}, {"name": "b", "hz": 9, "stats": {"sample": [0.1]}}]',
    csv_text({"a": noisy(3, 6)}, "J"),
]


def with_syntax(text):
    if text[0] in "{[":
        return text, "json lines" if text.count("\n{") else "json"
    return text, "csv" if text.startswith("benchmark,") else None


def test_result_files(saved):
    texts = [*(text for text, _, _ in FILES.values()), *FAILURES]
    clean = list(map(results, texts))
    by_amount = parse(b'threshold = "1 ms"', "perfgate.toml")

    def use(data):
        try:
            found = results(data)
        except PerfgateError as error:
            assert "out.txt" in str(error)
            raise
        alike = (
            each
            for each in clean
            if each.format == found.format and each.benchmarks.keys() & found.benchmarks
        )
        other = next(alike, found)
        for report in (compare_results(other, found, Config()), compare_results(found, other, by_amount)):
            assert report.verdict != "pass" or any(each.metrics for each in report.benchmarks)
            show(report)
        for name in list(found.benchmarks)[:1]:
            with contextlib.suppress(FormulaError):
                claim = commands.assert_on_files(f"`{name}` <= 1", [str(saved(data))], "welch", 0.05, 0)
                terminal.render_assertions(claim, is_terminal=False).encode()

    fuzz(use, list(map(with_syntax, texts)), 250)


STEP = [round(value, 4) for value in levels((1, 4), (2, 4))]


def look_through(found):
    changes = found.changes()
    documents.encode(changes)
    shown = [wording.render_changes(changes, False), wording.render_ranking(changes, 5, False)]
    shown += [wording.summary(changes.events, "https://example.invalid")]
    "".join([*shown, *(wording.issue(each, "")[1] for each in changes.events)]).encode()
    rendering.render(found, "", "")
    history_rows.write(found.tracks.values())
    labels.table(found)
    labels.labelled(found)


def test_imported_histories(saved):
    rows = [f"a,{value},ms,c{n},2024-01-{20 + n} 10:00,box,1,lower\n" for n, value in enumerate(STEP)]
    runs = [
        {
            "commit": {"id": f"c{n}", "timestamp": f"2024-01-{20 + n}T10:00:00Z"},
            "date": (START + n) * 1000,
            "tool": "pytest",
            "benches": [{"name": "a", "value": value, "unit": "iter/sec"}],
        }
        for n, value in enumerate(STEP)
    ]
    paired = [each for run in RUNS for each in records.observations(run)]
    plain = [Observation(benchmark="a", metric="time", commit=f"c{n}", value=v) for n, v in enumerate(STEP)]
    valid = [
        ("benchmark,value,unit,commit,time,machine,version,better\n" + "".join(rows), "csv"),
        ("benchmark,value,time\n" + "".join(f"a,{v} s,{20 + n}/1/2024\n" for n, v in enumerate(STEP)), "csv"),
        ("window.BENCHMARK_DATA = " + json.dumps({"entries": {"s": runs}}),),
        (json.dumps({"entries": {"s": runs}}), "json"),
        as_json(Observations(observations=paired)),
        as_json(Observations(observations=plain)),
        (FILES["asv"][0], "json"),
    ]
    fuzz(lambda data: look_through(analysis.from_file(saved(data), None, Config(), "HEAD", None)), valid, 150)


RUNS = pushes([f"c{n}" for n in range(5)], [row(), row(0.3), row(0.01, level="c0"), row(-0.2, edited=True)])
FOREST = {
    "features": ["flux"],
    "trees": [[[0, 1.5, 1, 2], [-1, 0.1, 0, 0], [-1, 0.9, 0, 0]]],
    "hit_rates": {"a": 0.5},
    "usual_hit_rate": 0.1,
}
MARKS = [{"benchmark": "b", "metric": "time", "start": "c1", "end": "c2", "rose": True}]
STORED = {
    records.StoredRun: RUNS[2],
    Label: {"version": 1, "when": 1, "judgement": "real", "by": "person", "culprit": "c2", "marks": MARKS},
    Notice: {"version": 1, "when": 1, "kind": "issue", "issue": 3, "marks": MARKS},
    Ranker: {"version": 1, "when": 1, "forest": FOREST, "categories": {"suite": ["b"]}},
}


@pytest.mark.parametrize("kind", STORED)
def test_stored_files(kind):
    def use(data):
        stored = unpack(data if data.startswith(b"\x1f\x8b") else gzip.compress(data), kind, "The file")
        runs = [*RUNS[:2], stored if kind is records.StoredRun else RUNS[2], RUNS[3]]
        found = analysis.History(
            [o for run in runs for o in records.observations(run)], Config(), Ancestry(), None
        )
        found.runs = list(map(records.selector_run, runs))
        found.labels, found.notices = ([stored] * (kind is each) for each in (Label, Notice))
        found.ranker = stored if kind is Ranker and stored.forest else None
        look_through(found)

    fuzz(use, [as_json(STORED[kind])], 80 if kind is records.StoredRun else 15)


@pytest.mark.parametrize("path", ["suites/", "ledger"])
def test_a_damaged_cache_never_stops_a_plan(counted, path):
    assert counted.run("profile").returncode == 0
    first, cache = revisions.resolve(counted.repo, "HEAD"), Cache(counted.repo, "refs/perfgate")
    [snapshot] = cache.snapshots("s")
    measured = {
        name: [Measured(first.commit, first.tree, snapshot.interpreter, 1, 1)] for name in snapshot.profiles
    }
    cache.ref.update(cache.noting(Ledger(benchmarks=measured), dict.fromkeys(measured, first.commit)), "Note")
    counted.commit({"README.md": "Words"})
    counted.commit(costing(20))
    [(path, entry)] = [each for each in cache.ref.folder().entries().items() if each[0].startswith(path)]
    sound = gzip.decompress(counted.repo.blobs([entry.id])[entry.id]).decode()

    def use(data):
        packed = data if data.startswith(b"\x1f\x8b") else gzip.compress(data)
        cache.ref.update(lambda _: {path: packed}, "Damage")
        assert planned(counted).rows
        cache.ref.update(cache.saving([snapshot]), "Mend")
        cache.ref.update(cache.noting(Ledger(benchmarks=measured), {}), "Mend")

    fuzz(use, [(sound, "json")], 15, refusal=())


CONFIG = """
threshold = { time = "5% and 1 ms", hits = "2" }
metrics = ["time", "instructions"]
budget = "2m"
inputs = ["data/*"]
env = { A = "b", N = 1 }
predictor = { flux = 10, top_chg_by_call = "8%" }
aliases = { old = "a" }
assert = ["a <= 2 * b"]
store = "refs/x"
higher_is_better = { hits = true }
[benchmarks.a]
command = "true"
watch = ["*.txt"]
timeout = 5
[benchmarks.s]
harness = "pytest"
path = ["tests"]
[overrides."a*"]
threshold = "10%"
report_only = ["*b"]
"""


def test_configs():
    old, new = (results(csv_text({"a": noisy(level, 6)})) for level in (10, 13))

    def use(data):
        config = parse(data, "perfgate.toml")
        setup = Setup(
            base=config, head=config, policy=config, predictor=predictors.load(config, lambda _: None)
        )
        assert msgspec.json.decode(documents.encode(setup), type=Setup) == setup
        show(compare_results(old, new, config))

    fuzz(use, [(CONFIG, "toml")], 200)


def test_formulas():
    operands = {"a": {"time": noisy(1, 3), "memory": [8] * 3}, "b": noisy(2, 3), "a@v1": noisy(1, 3)}
    operands |= {f"f(n={n})": noisy(n, 3) for n in (1, 10, 100)}
    valid = [
        "for n in {1, 10}: f(n=10*n) <= 15 * log2(2) * f(n=n) + 3 ms",
        "not (a > b / 2 - 1) and memory(a) <= 2^4 * 1 kB implies a = a@v1 within 50%",
        "exists (x, limit) in {(a, 1 s), ('b', 20ms)}: 0 < x <= limit + 10% || -x != 1e3",
    ]

    def use(text):
        outcome = evaluate(text, operands)
        assert msgspec.json.decode(documents.encode(outcome), type=type(outcome)).outcome == outcome.outcome
        "".join(assertions.lines(outcome)).encode()

    fuzz(use, [(each,) for each in valid], 300, lambda text: damaged_text(text) | FORMULAS, FormulaError)


def test_plans_results_and_verdicts():
    config = parse(CONFIG.encode(), "perfgate.toml")
    plan = Plan(
        base=Revision("a" * 40, "t"),
        head=Revision("b" * 40, "u"),
        benchmarks=[
            Decision(name="c", suite="c", run=True, reasons=["it is new"], shard=0),
            Decision(name="d", suite="d", run=False, reasons=["idle"], since=Since("c" * 40, 2), seconds=9),
        ],
        assertions=[AssertionDecision(formula="c <= 9", run=True, reasons=[])],
        shards=1,
        setup=Setup(base=Config(), head=Config(), policy=msgspec.structs.replace(config, metrics=None)),
    )
    groups = [[pair] for pair in zip(noisy(1, 13), noisy(2, 13), strict=True)]
    series = {"time": Series("s", groups), "cpu": Series("s", groups), "energy": Series("J", groups)}
    measured = Measurement(name="c", suite="c", status="measured", series=series, alpha=0.02, audited=True)
    measured.accumulated = Pairing(since=Since("c" * 40, 3), series={"time": series["time"]})
    measured.suspects, measured.growth = [Suspect(Place("a.py", 1), "changed")], [Growth(Place("a.py"), 1, 2)]
    done = Results(plan=plan, machine=Machine("", 2, "", ""), listed=["c", "d"], benchmarks=[measured])
    done.assertions = [evaluate("c <= 9", {"c": noisy(10, 3)})]

    def judge(data):
        found = documents.decode(data, Results, "results.json")
        terminal.render_plan(found.plan, is_terminal=False).encode()
        show(make_report(found.plan, [found]))

    fuzz(judge, [as_json(done)], 150)
    verdict = as_json(make_report(plan, [done]))
    fuzz(lambda data: show(documents.decode(data, Report, "verdict.json")), [verdict], 100)


def test_models():
    def use(data):
        model = predictors.load(Config(predictor="model.json"), lambda _: data)
        model.reached({"flux": 2, "score": model.forest.score("a", {"flux": 2}) if model.forest else 0})

    fuzz(use, [as_json({"version": 1, "thresholds": {"score": 0.5}, "forest": FOREST})], 60)


def test_rows_for_training_and_triage(saved):
    def train(data):
        examples, _ = training_rows.read([saved(data)])
        greedy.fit(examples)
        training_rows.of_predictions(examples, {})

    def learn(data):
        examples, _ = feature_rows.read(saved(data), feature_rows.Columns())
        documents.encode([examples, labels.outline(examples, 5)])

    fuzz(train, [("head,benchmark,flux,top_chg_len,hit\nabc,b,12,0.5,true\ndef,b,0,8%,false\n", "csv")], 60)
    rows = "series,time,label,size,suite\np/a,2024-01-31,real,1.5,s\np/b,1706711400,noise,,t\np/c,3,no,2,s\n"
    fuzz(learn, [(rows, "csv")], 60)


def test_profiles_that_users_bring(project):
    project.commit({"a.c": "int parse(int n) {\n  return n;\n}\n", "b.rb": "def show\n  puts 1\nend\n"})
    sources = Sources(
        SimpleNamespace(
            repo=project.repo, revision=revisions.resolve(project.repo, "HEAD"), root=project.root
        )
    )
    lcov = "SF:a.c\nDA:1,5\nDA:2,5\nend_of_record\nSF:b.rb\nDA:2,1\nend_of_record\n"
    folded = "main;parse (a.c:2) 120\nmain;show 3.5\n"
    fuzz(
        lambda data: documents.encode(imported.read(data, "The output", sources).profile),
        [(lcov,), (folded,)],
        60,
    )


def test_cpu_profiles_of_go():
    # One sample at one location, which is line 7 of a function in the file a.go.
    profile = bytes.fromhex("1204 0801 1003  2208 0801 2204 0801 1007  2a04 0801 2001  3200 3204") + b"a.go"
    assert pprof.stacks(gzip.compress(profile)) == [([("a.go", "", 7)], 3)]
    fuzz(lambda data: pprof.stacks(gzip.compress(data)), [(profile,)], 60, damaged_bytes)


def test_the_event_file():
    event_file = (
        '{"pull_request": {"number": 1, "title": "\\ud83d\\ude00 \\\\ud800", "labels": [{"name": "a"}]}}'
    )
    fuzz(lambda data: documents.encode(inputs.parse_json(data, "The event")), [(event_file, "json")], 30)


LOCKS = {
    "uv.lock": ('[[package]]\nname = "a"\nversion = "1"\nsource = {}\nresolution-markers = ["x"]\n', "toml"),
    "Pipfile.lock": ('{"default": {"a": {"version": "==1"}}}', "json"),
    "pyproject.toml": ('[project]\ndependencies = ["a==1"]\n[tool.poetry.dependencies]\nb = "^1"\n', "toml"),
    "setup.cfg": ("[options]\ninstall_requires =\n  a==1\n",),
    "setup.py": ('setup(install_requires=["a==1"])\n',),
    "requirements.txt": ("-r b.txt\na[x]==1 ; python_version > '3' --hash=sha256:0\n",),
}


@pytest.mark.parametrize("name", LOCKS)
def test_files_that_pin_dependencies(name):
    def use(data):
        file = SimpleNamespace(
            path=name, old_path=name, contents=(LOCKS[name][0].encode(), data), in_place=True
        )
        if change := dependency_change(file):
            changes_only_pins(file, change)

    fuzz(use, [LOCKS[name]], 15)
