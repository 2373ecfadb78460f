import itertools
import math
import random
import runpy
import statistics
import time
import tracemalloc
from pathlib import Path
from typing import get_args

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from testbed import simulated_assertions

from perfgate.assertions.bootstrap import resampled_means
from perfgate.errors import PerfgateError
from perfgate.model.assertion import DEFAULT_INTERPRETATION, USUAL_ALPHA, Interpretation
from perfgate.testing import Prepared, UndecidedWarning, assert_performance, evaluate

ROOT = Path(__file__).resolve().parents[2]
FORKS = ROOT.parent / "shared/data/jmh-forks/series"
each_interpretation = pytest.mark.parametrize("interpretation", get_args(Interpretation))
quick = settings(max_examples=40, derandomize=True, deadline=None, database=None)
RUNS = st.lists(st.lists(st.floats(1e-3, 1e3) | st.just(1.0), min_size=1, max_size=4), min_size=2, max_size=5)
SCALES, SHIFTS = st.floats(0.1, 10) | st.just(1.0), st.floats(0, 10)
ALPHAS = st.sampled_from([0.01, 0.05, 0.35])


def holds(formula, samples, interpretation, alpha=USUAL_ALPHA):
    outcome = evaluate(formula, samples, interpretation=interpretation, alpha=alpha).outcome
    assert outcome != "undecided"
    return outcome == "holds"


def noisy(seed, runs, size, mean=10.0, between=1.0):
    generator = np.random.default_rng(seed)
    return generator.normal(mean, between, (runs, 1)) + generator.normal(0, 0.5, (runs, size))


@each_interpretation
@quick
@given(RUNS, SCALES, SHIFTS, SHIFTS, SHIFTS, ALPHAS)
def test_axiom_4_a_smaller_transformation_is_never_slower(
    interpretation, x, scale, shift, more, later, alpha
):
    formula = f"{scale} * x + {shift} <= {scale + more} * x + {shift + later}"
    assert holds(formula, {"x": x}, interpretation, alpha)


@each_interpretation
@quick
@given(RUNS, RUNS, SCALES, SHIFTS, st.sampled_from("xy"), ALPHAS)
def test_axiom_5_equal_is_at_most_both_ways(interpretation, x, y, scale, shift, other, alpha):
    def claim(relation):
        sides = {"left": f"{scale} * x", "right": f"{other} + {shift}"}
        return holds(relation.format(**sides), {"x": x, "y": y}, interpretation, alpha)

    assert (claim("{left} <= {right}") and claim("{right} <= {left}")) == claim("{left} = {right}")


def test_the_papers_example_is_not_transitive():
    samples = {"x": [2, 4], "y": [-1, 1], "z": [-4, -2]}
    found = [holds(formula, samples, "welch") for formula in ("x <= y", "y <= z", "x <= z")]
    assert found == [True, True, False]


@pytest.mark.parametrize("seed", range(10))
def test_welch_agrees_with_scipy(seed):
    x, y = noisy(seed, 2 + seed, 3), noisy(seed + 100, 4, 1 + seed, mean=7, between=2)
    found = evaluate("x <= 1.2 * y + 0.5", {"x": x, "y": y}, interpretation="welch")
    theirs = stats.ttest_ind(x.ravel(), 1.2 * y.ravel() + 0.5, equal_var=False, alternative="greater").pvalue
    assert found.comparisons[0].p == pytest.approx(min(theirs, 1 - theirs), rel=1e-6)
    assert (found.outcome == "fails") == (theirs < 0.05)


@pytest.mark.parametrize(("interpretation", "law"), [("runs", stats.norm), ("runs-t", stats.t(3))])
def test_the_parametric_interpretations_follow_the_papers_formula(interpretation, law):
    def variance(runs):
        r, o = runs.shape
        return (o * runs.mean(axis=1).var(ddof=1) + runs.var(axis=1, ddof=1).mean()) / (r * o)

    x, y = noisy(1, 4, 7, mean=11), noisy(2, 6, 3)
    expected = law.sf(abs(x.mean() - y.mean()) / math.sqrt(variance(x) + variance(y)))
    found = evaluate("x <= y", {"x": x, "y": y}, interpretation=interpretation)
    assert found.comparisons[0].p == pytest.approx(expected)


def test_the_bootstrap_draws_runs_and_then_observations():
    runs = [np.array([0.0, 4.0]), np.array([8.0]), np.array([1.0, 2.0, 30.0])]
    one_run = [[np.mean(draw) for draw in itertools.product(run, repeat=len(run))] for run in runs]
    mean = statistics.fmean(map(np.mean, one_run))
    variance = statistics.fmean(np.mean(np.square(each)) for each in one_run) - mean**2
    found = resampled_means(runs, np.random.default_rng(0), 400_000)
    assert (found.mean(), found.var()) == pytest.approx((mean, variance / 3), rel=0.01)


def test_the_bootstrap_is_seeded_and_near_the_normal_law():
    samples = {"x": noisy(3, 60, 5, mean=10.2), "y": noisy(4, 60, 5)}

    def p(interpretation, seed=0):
        return evaluate("x <= y", samples, interpretation=interpretation, seed=seed).comparisons[0].p

    assert p("bootstrap") == p("bootstrap") != p("bootstrap", seed=1)
    assert p("bootstrap") == pytest.approx(p("runs"), abs=0.015)


def test_the_bootstrap_keeps_few_draws_in_memory():
    tracemalloc.start()
    resampled_means(list(noisy(0, 10, 1000)), np.random.default_rng(0), 2000)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10e6


@pytest.mark.skipif(not FORKS.is_dir(), reason="../shared has no jmh-forks")
def test_the_default_keeps_its_level_between_real_forks_and_welch_does_not():
    rejections = runpy.run_path(str(ROOT / "benchmarks/assert_forks.py"))["rejections"]
    tally = rejections(sorted(FORKS.iterdir())[::3], 10, [DEFAULT_INTERPRETATION, "welch"])
    rates = {name: each["="] / each["tests"] for name, each in tally.items()}
    assert rates[DEFAULT_INTERPRETATION] <= 2 * USUAL_ALPHA < 0.5 < rates["welch"]


GRADED = {"a": [9, 10, 11], "b": [9.5, 10.5, 11.5], "far": [99, 100, 101], "once": [5]}
TRUE, FALSE, UNKNOWN = "a <= far", "far <= a", "once <= a"


@pytest.mark.parametrize(
    ("formula", "outcome", "evidence"),
    [
        ("a <= far", "holds", "shown"),
        ("b <= a", "holds", "not contradicted"),
        ("a = b", "holds", "not contradicted"),
        ("a = b within 50%", "holds", "shown"),
        ("a < b", "fails", "not shown"),
        ("not b <= a", "fails", "not shown"),
        ("far < a", "fails", "refuted"),
        (f"{TRUE} and b <= a", "holds", "not contradicted"),
        (f"not {UNKNOWN}", "undecided", "undecided"),
        (f"{UNKNOWN} and {TRUE}", "undecided", "undecided"),
        (f"{UNKNOWN} and {FALSE}", "fails", "refuted"),
        (f"{UNKNOWN} or {TRUE}", "holds", "shown"),
        (f"{UNKNOWN} or {FALSE}", "undecided", "undecided"),
        (f"{FALSE} implies {UNKNOWN}", "holds", "shown"),
        (f"{UNKNOWN} implies {FALSE}", "undecided", "undecided"),
    ],
)
def test_evidence_is_carried_through_the_connectives(formula, outcome, evidence):
    found = evaluate(formula, GRADED)
    assert (found.outcome, found.evidence) == (outcome, evidence)


@each_interpretation
def test_one_run_decides_only_where_runs_are_pooled(interpretation):
    found = evaluate("x <= 1", {"x": [[10, 10.1, 10.2]]}, interpretation=interpretation)
    assert found.outcome == ("fails" if interpretation in ("mean", "welch") else "undecided")


def simulated(text, draw, alpha, budget=math.inf):
    return simulated_assertions.simulate(text, draw, alpha, budget, random.Random(0))


def test_looks_and_bindings_are_paid_for():
    generator = random.Random(0)
    text = "for n in {1, 2, 3}: x(n) <= y(n)"
    outcomes = [simulated(text, lambda _: generator.gauss(10, 1), 0.2).outcome for _ in range(60)]
    assert outcomes.count("fails") <= 0.2 * 60


def test_a_plain_answer_comes_at_the_first_look_but_not_from_a_few_ties():
    found = simulated("x <= y", {"x": 2, "y": 1}.get, 0.001)
    assert (found.evidence, found.comparisons[0].operands[0].runs) == ("refuted", 8)


def test_a_spent_budget_is_undecided():
    found = simulated("x <= y", lambda _: 1, 0.01, budget=-1)
    assert found.outcome == "undecided" and "the budget ran out with 0 of the 8 runs" in found.notes[0]


def test_callables_get_the_formulas_parameters():
    calls = []

    def nap(n):
        calls.append(n)
        time.sleep(n / 1000)

    with pytest.raises(AssertionError, match=r"with n = 3: .*left \d\d.* ms, right .* ms; refuted"):
        assert_performance("for n in {3}: nap(n=10*n) <= 2 * nap(n=n)", {"nap": nap})
    assert set(calls) == {3, 30} and all(isinstance(each, int) for each in calls)


def test_a_prepared_input_is_not_measured():
    operands = {"copy": Prepared(bytes, bytearray), "size": Prepared(bytes, len)}
    found = assert_performance("memory(copy(1e6)) >= 1 MB and memory(size(1e6)) <= 1 kB", operands)
    assert found.evidence == "shown" and not tracemalloc.is_tracing()


def test_an_undecided_assertion_warns():
    with pytest.warns(UndecidedWarning, match="energy is not measured"):
        assert_performance("energy(f) <= 1 J", {"f": lambda: pytest.fail("It has nothing to measure.")})


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("f <= 1 J", {}, "seconds with joules"),
        ("f <= gg", {}, "Did you mean 'g'"),
        ("text <= 1", {}, "must be a list of numbers"),
        ("broken <= 1", {}, "not a number"),
        ("time(g) <= 1 and memory(g) <= 1", {}, "no metric 'memory'"),
        ("f <= 1", {"alpha": 0.5}, "at most 0.35"),
        ("f <= 1", {"interpretation": "welsh"}, "Did you mean 'welch'"),
    ],
)
def test_bad_input_is_refused_before_any_call(formula, options, message):
    operands = {"f": lambda: pytest.fail("It ran."), "g": [1, 2], "text": "12", "broken": [1, math.nan]}
    with pytest.raises(PerfgateError, match=message):
        evaluate(formula, operands, **options)
