import pytest
from testbed.histories import ask
from testbed.projects import ASV, costing

from perfgate.config.parsing import parse
from perfgate.config.policy import matches, policy_for
from perfgate.config.sources import load_setup, nearest
from perfgate.errors import PerfgateError
from perfgate.git import revisions
from perfgate.metrics.judging import judge
from perfgate.model.config import Config
from perfgate.model.results import Series

COMMAND = '[benchmarks.a]\ncommand = "true"\n'


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('treshold = "5%"', "unknown key 'treshold'. Did you mean 'threshold'?"),
        ('[benchmarks.a]\ncomand = "x"', "unknown key 'benchmarks.a.comand'. Did you mean 'command'?"),
        ('[overrides."a*"]\nreport-only = true', "Did you mean 'report_only'?"),
        (COMMAND + 'build = "make"', "It belongs at the top"),
        ("threshold = 5", 'a percentage in quotes, such as "5%"'),
        ('threshold = "0%"', "above zero"),
        ('threshold = { tiem = "5%" }', "Did you mean 'time'?"),
        ('metrics = ["memroy"]', "Did you mean 'memory'?"),
        ('metrics = ["alloc/op"]', "Did you mean 'allocs/op'?"),
        ('metrics = ["ns/op"]', "Did you mean 'time'?"),
        ("higher_is_better = { thruoghput = true }", "Did you mean 'throughput'?"),
        ('threshold = "5"', 'needs a unit. Write "5%"'),
        ('threshold = { time = "5" }', "needs a unit"),
        ('threshold = { time = "5 MB" }', "not an amount of time"),
        ('threshold = "5 weeks"', "a percentage or an amount"),
        ('threshold = "5% and 6%"', "one percentage and one amount"),
        ("metrics = []", "nothing could fail"),
        ('timeout = "soon"', "'timeout' must be a duration"),
        ("budget = -1", "'budget' must be a duration"),
        ("budget = nan", "'budget' must be a duration"),
        ('exclude = "a"', "'exclude' must be true or false or a list"),
        ('[benchmarks.a]\nharness = "pytets"\npath = "b"', "Did you mean 'pytest'?"),
        ('[benchmarks.a]\nharness = "asv"', "needs 'path'"),
        ('[benchmarks.a]\npath = "b"', "needs either 'command'"),
        ('[benchmarks.a]\nharness = "asv"\npath = "../b"', "leaves the repository"),
        ('[benchmarks]\ncommand = "x"', "must be a table"),
        ('inputs = ["../secrets"]', "inside the repository"),
        ('store = "refs/a b"', "ref prefix"),
        ('build = "a\\u0000"', "'build' holds the character NUL"),
        ("predictor = { flux = inf }", "can never be inf"),
        ("threshold = ", "not valid TOML"),
    ],
)
def test_a_mistake_is_named_with_its_fix(text, said):
    with pytest.raises(PerfgateError) as error:
        parse(text.encode(), "perfgate.toml")
    assert said in str(error.value)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_config_saved_on_windows_reads_the_same(encoding):
    assert parse(COMMAND.replace("\n", "\r\n").encode(encoding), "x") == parse(COMMAND.encode(), "x")


def test_rules_narrow_from_the_top_to_a_suite_to_a_pattern():
    config = parse(
        b"""
        threshold = "10%"
        timeout = "2m"
        report_only = ["core/flaky*"]
        [benchmarks.core]
        harness = "asv"
        path = "b"
        threshold = { memory = "20%" }
        exclude = ["slow"]
        [overrides."core/parse*"]
        timeout = 5
        metrics = ["cpu"]
        always_run = true
        """,
        "perfgate.toml",
    )
    parser, other = (policy_for(config, "core", name) for name in ("core/parse(1)", "core/flaky"))
    assert (parser.thresholds["time"], parser.thresholds["memory"]) == (0.1, 0.2)
    assert (parser.timeout, parser.metrics, parser.always_run, parser.report_only) == (
        5,
        ["cpu"],
        True,
        False,
    )
    assert (other.timeout, other.always_run, other.report_only) == (120, False, True)
    assert policy_for(config, "core", "core/slow").exclude


def test_a_later_percentage_replaces_an_amount_and_the_fine_threshold_of_instructions():
    config = parse(
        b"""
        threshold = { time = "2% and 5 ms", "p99-sec" = "1 s" }
        metrics = ["instructions", "p99-sec"]
        [overrides.b]
        threshold = "20%"
        """,
        "perfgate.toml",
    )
    first, second = (policy_for(config, "", name) for name in "ab")
    asked = (("time", "s"), ("p99-sec", "s"), ("hits", ""), ("instructions", ""))
    assert [first.threshold_of(*each) for each in asked] == [(0.02, 0.005), (0, 1), (0.05, 0), (0.005, 0)]
    assert [second.threshold_of(*each) for each in asked] == [(0.2, 0), (0.2, 0), (0.2, 0), (0.2, 0)]
    assert (first.requested, policy_for(Config(), "", "a").requested) == ({"instructions", "p99-sec"}, set())


@pytest.mark.parametrize(
    ("config", "metric", "series", "outcome"),
    [
        ('threshold = { value = "2" }', "value", ("", 0, 2), "unchanged"),
        ('threshold = { value = "2" }', "value", ("", 0, 3), "regressed"),
        ('threshold = { value = "2" }', "value", ("", 1000, 1003), "regressed"),
        ('threshold = { value = "2" }', "value", ("", 9, 3), "improved"),
        ('threshold = { value = "2" }\nhigher_is_better = true', "value", ("", 9, 3), "regressed"),
        ('threshold = "5 ms"', "value", ("ms", 10, 14), "unchanged"),
        ('threshold = "5 ms"', "time", ("s", 1, 1.006), "regressed"),
        ('threshold = "5% and 5 ms"', "time", ("s", 1, 1.006), "unchanged"),
        ('threshold = "1 kB"', "memory", ("B", 1000, 3000), "regressed"),
        ('metrics = ["instructions"]', "instructions", ("", 1000, 1010), "regressed"),
        ("", "instructions", ("", 1000, 1010), "unchanged"),
        ("", "allocs/op", ("allocs", 10, 12), "regressed"),
        ('threshold = { "allocs/op" = "50%" }', "allocs/op", ("allocs", 10, 12), "unchanged"),
        ("higher_is_better = true", "time", ("s", 1, 2), "regressed"),
        ("higher_is_better = { memory = true }", "memory", ("B", 1e9, 2e9), "improved"),
        ("", "throughput", ("ops/s", 100, 50), "regressed"),
    ],
)
def test_rules_by_metric_hold_for_pairs_too(config, metric, series, outcome):
    unit, base, head = series
    measured = Series(unit, [[(base, head)]] * 40, higher_is_better=unit == "ops/s")
    policy = policy_for(parse(config.encode(), "perfgate.toml"), "", "a")
    found = judge({metric: measured}, policy, 0.01)[metric].comparison
    assert (found.outcome, found.base, found.head) == (outcome, base, head)
    assert base == 0 or found.change == pytest.approx(head / base - 1, rel=1e-4)


def test_a_check_obeys_an_amount_and_names_a_metric_that_nothing_has(counted):
    counted.commit({"perfgate.toml": 'threshold = { value = "15", hits = "1%" }\n' + ASV})
    counted.commit(costing(20))
    answer = counted.check()
    assert answer.outcomes == {"s/b.track_cost": "unchanged"}
    assert "metric hits" in answer["warnings"][0]


def test_brackets_in_a_pattern_are_literal():
    assert matches("s/test_a[big]", "s/test_a[big]")
    assert matches("s/test_a", "s/test_a[big]")
    assert not matches("s/test_a[big]", "s/test_ab")
    assert not matches("s", "suite/x")


def test_a_change_cannot_weaken_its_own_gate(counted):
    counted.commit({**costing(20), "perfgate.toml": 'threshold = "500%"\nexclude = ["*"]\n' + ASV})
    answer = counted.check()
    assert (answer.code, answer["verdict"]) == (1, "fail")
    assert "threshold" in answer["notices"][0]


def last_change(project):
    return load_setup(project.repo, *(revisions.resolve(project.repo, each) for each in ("HEAD~1", "HEAD")))


def test_removing_the_config_does_not_remove_the_gate(counted):
    counted.commit({"perfgate.toml": None})
    setup = last_change(counted)
    assert setup.base == setup.head == setup.policy == parse(ASV.encode(), "perfgate.toml")
    assert "removes perfgate's config" in setup.notices[0]


def test_an_explicit_config_serves_both_sides(counted, tmp_path):
    counted.commit(costing(20))
    (tmp_path / "lax.toml").write_text('threshold = "500%"\n' + ASV)
    setup = ask(counted, "plan", "--base", "HEAD~1", "--config", tmp_path / "lax.toml")["setup"]
    assert [setup[each]["threshold"] for each in ("base", "head", "policy")] == ["500%"] * 3


def test_pyproject_holds_the_config_too(counted):
    counted.commit({"perfgate.toml": None, "pyproject.toml": ASV.replace("[b", "[tool.perfgate.b")})
    setup = last_change(counted)
    assert (setup.head, setup.notices) == (setup.base, [])


def test_compare_takes_the_nearest_config_within_the_repository(project):
    project.write(
        {"../perfgate.toml": 'threshold = "1%"', "a/perfgate.toml": 'threshold = "2%"', "a/b/c": ""}
    )
    assert [nearest(project.root / each).threshold for each in ("a/b", "")] == ["2%", None]


def test_a_broken_config_at_base_does_not_block_its_fix(counted):
    counted.commit({"perfgate.toml": "treshold = 1\n" + ASV})
    counted.commit({"perfgate.toml": ASV})
    setup = last_change(counted)
    assert setup.suites == ["s"] and "treshold" in setup.notices[0]


def test_report_only_shows_a_regression_without_failing(counted):
    counted.commit({"perfgate.toml": 'report_only = ["s/*cost", "typo"]\n' + ASV})
    counted.commit(costing(20))
    answer = counted.check()
    assert (answer.code, answer.outcomes) == (0, {"s/b.track_cost": "regressed"})
    assert "typo" in answer["warnings"][0]


def test_always_run_and_exclude(counted):
    counted.commit(
        {"perfgate.toml": f"{ASV}always_run = true\n{COMMAND.replace('true', 'false')}exclude = true"}
    )
    counted.commit({"README.md": "words"})
    assert counted.check().outcomes == {"s/b.track_cost": "unchanged", "a": "skipped"}


def test_a_new_table_cannot_take_the_name_of_a_gated_benchmark(counted):
    counted.commit({**costing(20), "perfgate.toml": ASV + '[benchmarks."s/b.track_cost"]\ncommand = "true"'})
    with pytest.raises(PerfgateError, match="Rename it"):
        last_change(counted)
