"""Which trials overlap, and what happens when two that overlapped turn out to have side effects."""

import contextlib
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from perfgate.harnesses.session import BenchmarkProcess, Session, Trial
from perfgate.metrics.judging import MetricRule
from perfgate.model.config import Policy
from perfgate.sampling.experiment import Arm
from perfgate.sampling.paired import BASE, HEAD, PairedExperiment
from perfgate.sampling.trials import Trials
from perfgate.workspace.processes import Failure


class Scripted(Session, BenchmarkProcess):
    """Each benchmark is a function that returns whether it is free of side effects."""

    def __init__(self, **benchmarks):
        self._benchmarks = benchmarks

    @contextlib.contextmanager
    def process(self, name, timeout, seed):
        self._name = name
        yield self

    def trial(self):
        return Trial(0.001, {"time": "s"}, is_self_contained=self._benchmarks[self._name]())

    def run(self, number, seed):
        raise AssertionError("Only trials are made.")


def try_out(base, head, policy=None):
    policy, sessions = policy or Policy(), {BASE: Scripted(**base), HEAD: Scripted(**head)}
    experiments = [
        PairedExperiment(name, {side: Arm(name, None) for side in sessions}, policy, MetricRule(policy))
        for name in base
    ]
    with ThreadPoolExecutor(1) as background:
        trials = Trials(sessions, background, random.Random(1), time.monotonic)
        for experiment in experiments:
            trials.start(experiment)
        trials.wait()
    return experiments


def test_head_is_tried_beside_the_next_base_if_it_has_no_side_effects():
    both = threading.Barrier(2, timeout=60)

    def meet():
        return both.wait() >= 0

    found = try_out({"a": lambda: True, "b": meet}, {"a": meet, "b": lambda: True})
    assert all(each.is_sound for each in found)


@pytest.mark.parametrize(("is_self_contained", "alone"), [(False, False), (True, True)])
def test_any_other_is_tried_in_turn(is_self_contained, alone):
    log = []

    def logging(side):
        def benchmark(name):
            return lambda: log.append((name, side, threading.get_ident())) or is_self_contained

        return {name: benchmark(name) for name in "ab"}

    try_out(logging(BASE), logging(HEAD), Policy(alone=alone))
    assert log == [(name, side, threading.get_ident()) for name in "ab" for side in (BASE, HEAD)]


def test_two_that_wanted_the_same_port_at_once_are_tried_again_apart():
    port, is_held, was_refused = threading.Lock(), threading.Event(), threading.Event()

    def holds_the_port():
        with port:
            is_held.set()
            assert was_refused.wait(60)
        return False

    def comes_to_want_it():
        assert is_held.wait(60)
        if port.locked():
            was_refused.set()
            raise Failure("found the port taken")
        return False

    found = try_out({"a": lambda: True, "b": holds_the_port}, {"a": comes_to_want_it, "b": holds_the_port})
    assert was_refused.is_set()
    assert [(each.is_sound, each.forgiven) for each in found] == [(True, []), (True, [])]


def test_a_failure_in_the_background_stands():
    def fails():
        raise Failure("raised an error")

    first, second = try_out({"a": lambda: True, "b": lambda: True}, {"a": fails, "b": lambda: True})
    assert (list(first.failures), second.is_sound) == ([HEAD], True)
