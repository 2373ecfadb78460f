"""Made-up stacks, on a real diff."""

import pytest

from perfgate.diff.diff import Diff
from perfgate.explanation import call_path, call_tree
from perfgate.explanation.attribution import Attribution
from perfgate.explanation.stacks import TimedStacks
from perfgate.git import revisions
from perfgate.model.plan import Place
from perfgate.model.results import Suspect
from perfgate.tracers.tracer import UNKNOWN_LINE, Frame, Stack, StackSamples


def source(decorated=(), **bodies):
    return "".join(
        ("@cache\n" if name in decorated else "") + f"def {name}():\n    return {body}\n\n\n"
        for name, body in bodies.items()
    )


def timed(seconds, samples=1000, **calls):
    stacks = [
        Stack(
            tuple(Frame("m.py", name, 1) for name in chain.split()),
            weight,
            (),
            (UNKNOWN_LINE,) * len(chain.split()),
        )
        for chain, weight in seconds.items()
    ]
    counted = {("m.py", name): number for name, number in calls.items()}
    return TimedStacks(StackSamples(stacks, samples, counted), sum(seconds.values()), {}, lambda path: [])


@pytest.fixture
def explain(project):
    def explained(before, after, base, head, suspects=()):
        project.commit({"m.py": before})
        project.commit({"m.py": after})
        trees = (revisions.resolve(project.repo, each).tree for each in ("HEAD~1", "HEAD"))
        attribution = Attribution(Diff(project.repo, *trees), suspects, base, head)
        ranked = attribution.ranked()
        path = call_path.find(call_tree.merge(base, head), next(iter(ranked), None), attribution)
        parts = [(each.place.function, each.seconds and round(each.seconds, 6)) for each in ranked]
        return parts, [step.place.function for step in path]

    return explained


def test_code_that_moved_into_a_new_helper_is_not_blamed(explain):
    base, head = timed({"main a": 10, "main b": 1}), timed({"main a helper": 10, "main b": 4})
    found = explain(source(a=1, b=1), source(a="helper()", helper=1, b=2), base, head)
    assert found == ([("b", 3)], ["main", "b"])


@pytest.mark.parametrize(("decorated", "blamed"), [((), "outer"), (("inner",), "inner")])
def test_more_calls_are_the_callers_doing_unless_a_cache_was_lost(explain, decorated, blamed):
    base, head = timed({"outer inner": 1}, outer=1, inner=10), timed({"outer inner": 10}, outer=1, inner=100)
    assert explain(source(decorated, outer=1, inner=1), source(outer=2, inner=2), base, head)[0] == [
        (blamed, 9)
    ]


def test_time_outside_every_changed_function_goes_to_the_data_that_changed(explain):
    suspects = [Suspect(Place("m.py", 2, "a"), "changed"), Suspect(Place("rules.json"), "changed")]
    base, head = timed({"main a": 1, "main load": 1}), timed({"main a": 1, "main load": 6})
    assert explain(source(a=1), source(a=2), base, head, suspects) == (
        [("", 5), ("a", None)],
        ["main", "load"],
    )


def test_a_part_within_the_sampling_noise_is_not_claimed(explain):
    base, head = timed({"main a": 5, "main b": 5}, samples=30), timed({"main a": 6, "main b": 5}, samples=30)
    assert explain(source(a=1), source(a=2), base, head, [Suspect(Place("m.py", 2, "a"), "changed")])[0] == [
        ("a", None)
    ]


def test_the_path_leaves_a_recursion_for_the_callee_that_grew_at_every_level(explain):
    base = timed({"walk": 1, "walk visit walk": 2})
    head = timed({"walk": 1, "walk copy": 1, "walk visit walk": 2, "walk visit walk copy": 2})
    assert explain(source(walk=1), source(walk=2), base, head) == ([("walk", 3)], ["walk", "copy"])
