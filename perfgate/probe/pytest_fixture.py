"""Puts perfgate's timing loop into the fixtures of pytest-benchmark and pytest-codspeed, or stands in."""

from __future__ import annotations

import sys
from functools import partial
from time import perf_counter
from typing import TYPE_CHECKING, Any, Callable

from .target import Target, loop_timed_by

if TYPE_CHECKING:
    from .target import Driver


def _plain(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Target:
    return Target(partial(function, *args, **kwargs) if args or kwargs else function)


def _pedantic(
    target: Callable[..., Any],
    args: tuple[Any, ...] = (),
    kwargs: dict[str, Any] | None = None,
    setup: Callable[..., Any] | None = None,
    teardown: Callable[..., Any] | None = None,
    rounds: int = 1,
    warmup_rounds: int = 0,
    iterations: int = 1,
    *,
    setup_takes_arguments: bool = False,
) -> Target:
    """perfgate chooses the rounds, unless there is to be only one. A set-up still precedes every call."""
    given = args, kwargs or {}
    arguments: list[Any] = [*given]

    def prepare() -> None:
        assert setup
        arguments[:] = (setup(*args, **given[1]) if setup_takes_arguments else setup()) or given

    def clean_up() -> None:
        assert teardown
        teardown(*arguments[0], **arguments[1])

    is_cold = rounds == 1 and not warmup_rounds
    found = Target(
        lambda: target(*arguments[0], **arguments[1]),
        setup=prepare if setup else None,
        teardown=clean_up if teardown else None,
        number=iterations if setup or teardown or is_cold else 0,
    )
    found.is_cold, found.has_limited_calls = is_cold, True
    return found


def adapt_pytest_benchmark(plugin: Any, drive: Driver) -> None:
    """Before its options are added. To name the files that it saves, it would run git and `file`."""
    session: Any = sys.modules[plugin.BenchmarkSession.__module__]
    plugin.get_tag = session.get_machine_id = lambda *_: "perfgate"

    def measure(fixture: Any, target: Target) -> Any:
        target.collects_garbage = not fixture._disable_gc
        if fixture._timer is not perf_counter:
            target.loop = loop_timed_by(fixture._timer, target.call)
        result = drive(target)
        stats = fixture._make_stats(1)
        for seconds in target.durations:
            stats.update(seconds)
        return result

    kind = plugin.BenchmarkFixture
    kind._raw = lambda self, /, *args, **kwargs: measure(self, _plain(*args, **kwargs))
    kind._raw_pedantic = lambda self, /, *args, **kwargs: measure(self, _pedantic(*args, **kwargs))


def adapt_pytest_codspeed(plugin: Any, drive: Driver) -> None:
    def measure(target: Target) -> Any:
        target.collects_garbage = False
        return drive(target)

    kind, pedantic = plugin.BenchmarkFixture, partial(_pedantic, setup_takes_arguments=True)
    kind.__call__ = lambda self, /, *args, **kwargs: measure(_plain(*args, **kwargs))
    kind.pedantic = lambda self, /, *args, **kwargs: measure(pedantic(*args, **kwargs))
    # It would put a loop of its own around a test that only has the marker.
    plugin.wrap_runtest = lambda *args: args[-1]


class StandInFixture:
    """For a suite whose plug-in is not installed."""

    enabled, disabled = True, False

    def __init__(self, item: Any, drive: Driver) -> None:
        marker, call = item.get_closest_marker("benchmark"), getattr(item, "callspec", None)
        self.name, self.fullname = item.name, item.nodeid
        self.group = marker.kwargs.get("group") if marker else None
        self.param, self.params = getattr(call, "id", None), getattr(call, "params", None)
        self.extra_info: dict[str, Any] = {}
        self.stats: _Stats | None = None
        self._collects_garbage = not (marker and marker.kwargs.get("disable_gc"))
        self._drive = drive
        self._rollbacks: list[Callable[[], None]] = []

    @property  # type: ignore[misc]
    def __class__(self) -> Any:
        """pytest-benchmark refuses a fixture of any other class, which a conftest's would be."""
        return getattr(sys.modules.get("pytest_benchmark.fixture"), "BenchmarkFixture", StandInFixture)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self._measure(_plain(*args, **kwargs))

    def pedantic(self, /, *args: Any, **kwargs: Any) -> Any:
        return self._measure(_pedantic(*args, **kwargs))

    def weave(self, target: Any, **options: Any) -> None:
        """Measure `target` when the test calls it. Like pytest-benchmark's, this needs aspectlib."""
        import aspectlib

        def aspect(function: Callable[..., Any]) -> Callable[..., Any]:
            return lambda *args, **kwargs: self(function, *args, **kwargs)

        self._rollbacks.append(aspectlib.weave(target, aspect, **options).rollback)

    patch = weave

    def close(self) -> None:
        for rollback in self._rollbacks:
            rollback()

    def _measure(self, target: Target) -> Any:
        target.collects_garbage = self._collects_garbage
        result = self._drive(target)
        self.stats = _Stats(target.durations)
        return result


class _Stats(dict[str, Any]):
    """The usual figures, as items, as attributes, and again under `stats`."""

    def __init__(self, seconds: list[float]) -> None:
        mean = sum(seconds) / len(seconds)
        deviation = (sum((each - mean) ** 2 for each in seconds) / max(len(seconds) - 1, 1)) ** 0.5
        self.update(min=min(seconds), max=max(seconds), mean=mean, stddev=deviation, total=sum(seconds))
        self.update(median=sorted(seconds)[len(seconds) // 2], ops=1 / mean if mean else 0)
        self.update(rounds=len(seconds), iterations=1, data=seconds)
        vars(self).update(self, stats=self)
