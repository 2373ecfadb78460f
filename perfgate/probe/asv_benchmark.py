"""One benchmark of an asv suite: its attributes and hooks, read as asv_runner reads them."""

from __future__ import annotations

import contextlib
import itertools
import os
import sys
from collections.abc import Iterator
from functools import partial
from time import perf_counter
from types import FunctionType

from .names import Numbering, stable
from .target import Skip, Target, loop_timed_by

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Callable

    from .target import Driver

_TAKES_STAR_ARGS = 4
"""A flag of code objects."""
_SKIPS = {"SkipNotImplemented", "SkipTest", "Skipped"}
_TIME_RAW = """\
import sys, timeit
number = int(sys.argv[3])
seconds = timeit.Timer(sys.argv[1], sys.argv[2]).timeit(number)
print("\\n" + repr(seconds / number))
"""


def is_skip(error: BaseException) -> bool:
    return any(kind.__name__ in _SKIPS for kind in type(error).__mro__)


class Benchmark:
    def __init__(self, name: str, kind: str, module: Any, owner: type | None, attribute: str) -> None:
        self.name, self._kind = name, kind
        holder = owner() if owner else module
        self._function = getattr(holder, attribute)
        self._sources = [self._function, holder, module] if owner else [self._function, module]

    def _hooks(self, name: str) -> list[Any]:
        """From the function, its class and its module. asv ignores the case."""
        for source in self._sources:
            hasattr(source, name)  # Shows a profile that a new hook of this name would be used.
        found = (
            getattr(source, each) for source in self._sources for each in dir(source) if each.lower() == name
        )
        return [value for value in found if value is not None]

    def _attribute(self, name: str, default: Any = None) -> Any:
        """The nearest that is not None."""
        values = (getattr(source, name, None) for source in self._sources)
        return next((value for value in values if value is not None), default)

    def _number(self, name: str) -> float | None:
        """A module may have imported something else under such a name."""
        value = self._attribute(name)
        return value if isinstance(value, (int, float)) else None

    def variants(self) -> Iterator[tuple[str, tuple[Any, ...]]]:
        axes, numbering = list(self._attribute("params", ())), Numbering()
        if axes and not isinstance(axes[0], (list, tuple)):
            axes = [axes]
        for values in itertools.product(*axes):
            label = numbering.unique(stable(", ".join(map(repr, values))))
            yield f"({label})" if axes else "", values

    def run(self, values: tuple[Any, ...], scratch: str, drive: Driver) -> None:
        is_skipped = getattr(self._function, "skip_benchmark", False)
        if is_skipped or values in self._attribute("skip_params", ()):
            raise Skip("it is marked to be skipped")
        try:
            drive(self._target((*self._cached_setup(scratch), *values)))
        except BaseException as error:
            if is_skip(error):
                raise Skip(str(error) or type(error).__name__) from None
            raise

    def _cached_setup(self, scratch: str) -> tuple[Any, ...]:
        """The result of `setup_cache`, which runs in a folder that its benchmarks then work in."""
        prepare = self._attribute("setup_cache")
        if prepare is None:
            return ()
        import pickle
        import tempfile

        folder = os.path.join(scratch or tempfile.mkdtemp(), _cache_key(prepare))
        os.makedirs(folder, exist_ok=True)
        os.chdir(folder)
        if not os.path.exists("cache.pickle"):
            with _not_implemented_skips():
                for hook in reversed(self._hooks("setup")):
                    if isinstance(hook, FunctionType) and not _takes_arguments(hook):
                        hook()
                data = pickle.dumps(prepare())
            with open("cache.pickle", "wb") as draft:
                draft.write(data)
        with open("cache.pickle", "rb") as file:
            result = pickle.load(file)
        return () if result is None else (result,)

    def _target(self, args: tuple[Any, ...]) -> Target:
        setups, teardowns = self._hooks("setup")[::-1], self._hooks("teardown")
        call: Callable[[], Any] = partial(self._function, *args) if args else self._function

        def call_each(hooks: list[Any]) -> None:
            for hook in hooks:
                hook(*args) if _takes_arguments(hook) else hook()

        def setup() -> None:
            try:
                with _not_implemented_skips():
                    call_each(setups)
            except Skip:
                with contextlib.suppress(Exception):
                    call_each(teardowns)
                raise
            self._read_timing(target)  # A set-up may change these attributes.

        kinds: dict[str, tuple[Callable[[], Any], str, str]] = {
            "time": (call, "time", ""),
            "peakmem": (call, "memory", ""),
            "timeraw": (partial(self._time_raw, call), "self-timed", ""),
            "mem": (partial(_size_of, call), "value", "bytes"),
            "track": (partial(_tracked, call), "value", str(self._attribute("unit", "unit"))),
        }
        measured, kind, unit = kinds[self._kind]
        target = Target(
            measured,
            kind=kind,
            setup=setup if setups else None,
            teardown=partial(call_each, teardowns) if teardowns else None,
            unit=unit,
            collects_garbage=kind != "time",
        )
        target.timeout = self._number("timeout")
        self._read_timing(target)
        return target

    def _read_timing(self, target: Target) -> None:
        if self._kind != "time":
            return
        repeat, timer = self._attribute("repeat"), self._attribute("timer")
        most_samples = repeat[1] if isinstance(repeat, (list, tuple)) else repeat
        target.number = int(self._number("number") or 0)
        # With a set-up, asv makes one call a sample unless `number` says more.
        has_fixed_calls = bool(target.number) or target.has_setup
        target.is_cold = has_fixed_calls and most_samples == 1 and self._number("warmup_time") == 0
        is_own_clock = callable(timer) and timer is not perf_counter
        target.loop = loop_timed_by(timer, target.call) if is_own_clock else None

    def _time_raw(self, source: Callable[[], Any]) -> float:
        code = source()
        statement, setup = (code, "") if isinstance(code, str) else code
        import subprocess
        import textwrap

        number = str(int(self._number("number") or 1))
        command = [sys.executable, "-c", _TIME_RAW, *map(textwrap.dedent, (statement, setup)), number]
        env = {**os.environ, **{str(name): str(value) for name, value in self._attribute("env", {}).items()}}
        return float(subprocess.run(command, stdout=subprocess.PIPE, env=env, check=True).stdout.split()[-1])


@contextlib.contextmanager
def _not_implemented_skips() -> Iterator[None]:
    try:
        yield
    except NotImplementedError as error:
        raise Skip(str(error) or "its set-up raised NotImplementedError") from None


def _cache_key(prepare: Any) -> str:
    """An inherited method may read the attributes of its class, so each class gets its own result."""
    holder = getattr(prepare, "__self__", prepare)
    named = holder if hasattr(holder, "__qualname__") else type(holder)
    line = getattr(getattr(prepare, "__code__", None), "co_firstlineno", 0)
    return f"{named.__module__}.{named.__qualname__}.{line}"


def _takes_arguments(hook: Any) -> bool:
    code = getattr(hook, "__code__", None)
    return (
        code is None or code.co_argcount > hasattr(hook, "__self__") or bool(code.co_flags & _TAKES_STAR_ARGS)
    )


def _tracked(call: Callable[[], Any]) -> Any:
    """asv also takes a dictionary with samples, and shows their median."""
    value = call()
    if not isinstance(value, dict):
        return value
    import statistics

    return statistics.median(value["samples"])


def _size_of(make: Callable[[], Any]) -> float:
    """As asv has it: what one more shallow copy takes."""
    try:
        from pympler.asizeof import asizeof
    except ImportError:
        raise Skip("mem_ benchmarks need pympler, as they do under asv") from None
    import copy

    size_of: Any = asizeof
    made = make()
    return float(size_of([made, copy.copy(made)]) - size_of([made, made]))
