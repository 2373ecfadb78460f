"""The stacks of one side, scaled to its measured time and spelled so that they match the other side's."""

import re
from collections.abc import Callable, Mapping
from typing import NamedTuple

from perfgate.tracers.tracer import Stack, StackSamples

FunctionKey = tuple[str, str]
"""A function's path and name."""
_LIBRARY_ROOT = re.compile(r".*/(site-packages|node_modules|lib/python[\d.t]+|pkg/mod|src|include)/")


class Call(NamedTuple):
    path: str
    function: str
    is_own: bool
    first_line: int = 0
    line: int = 0
    """The one that was running, where the sampler tells."""

    @property
    def key(self) -> FunctionKey:
        return self.path, self.function


class TimedStacks:
    def __init__(
        self,
        sample: StackSamples,
        seconds: float,
        renamed: Mapping[str, str],
        read: Callable[[str], list[str]],
    ) -> None:
        """`renamed` gives head's path for one of this side's. `read` gives the lines of this side's file."""
        self.seconds, self.samples = seconds, sample.size
        self._renamed, self._read = renamed, read
        self._own_paths = {new: old for old, new in renamed.items()}
        self.calls = {(renamed.get(path, path), name): n for (path, name), n in sample.calls.items()}
        self.stacks: dict[tuple[Call, ...], float] = {}
        total = sum(stack.weight for stack in sample.stacks)
        for stack in sample.stacks:
            calls = self._calls(stack)
            self.stacks[calls] = self.stacks.get(calls, 0) + seconds * stack.weight / total

    def _calls(self, stack: Stack) -> tuple[Call, ...]:
        """From the project's first function on, since what lies above that is the harness."""
        calls = [
            Call(self._renamed.get(frame.path, frame.path), frame.function, True, frame.line, max(line, 0))
            if line
            else Call(_in_its_library(frame.path), frame.function, False)
            for frame, line in zip(stack.frames, stack.lines, strict=True)
        ]
        return tuple(calls[next((at for at, each in enumerate(calls) if each.is_own), 0) :])

    def text(self, path: str, line: int) -> str:
        lines = self._read(self._own_paths.get(path, path))
        return lines[line - 1].strip()[:200] if 0 < line <= len(lines) else ""

    def inside(self, key: FunctionKey) -> float:
        """The seconds in a function and in what it calls."""
        return sum(
            seconds for calls, seconds in self.stacks.items() if any(each.key == key for each in calls)
        )

    def variance(self, seconds: float) -> float:
        """Of a part of its time, from the number of samples alone."""
        share = min(max(seconds / self.seconds, 1 / self.samples), 1)
        return self.seconds**2 * share * (1 - share) / self.samples


def _in_its_library(path: str) -> str:
    """Each side may have its own copy of a library, in a folder of its own."""
    short = _LIBRARY_ROOT.sub("", path)
    return short.rpartition("/")[2] if short.startswith(("/", "file:")) else short
