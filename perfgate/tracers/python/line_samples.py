"""Reads what `probe/line_sampler.py` wrote."""

import json
import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import perfgate.probe
from perfgate.model.profile import MODULE
from perfgate.tracers.python.records import Reader
from perfgate.tracers.tracer import CallCounts, Frame, Stack, StackSamples
from perfgate.workspace.side import Side

_PROBE = os.path.dirname(perfgate.probe.__file__) + "/"
_NEXT_SAMPLE = re.compile(r"(?<=[^\n]\n)(?=\S)")
"""An empty line comes before each thread of a sample but its first."""
_FRAME = re.compile(r'^  File "(.*)", line (\d+|\?+) in (.*)$', re.MULTILINE)
_IDLE = re.compile(r"/(threading|queue|selectors|concurrent/futures/thread)\.py$")
_DEEPER = Frame("", "(under more than 100 calls)", 0)
_UNNAMED = ("<listcomp>", "<dictcomp>", "<setcomp>", "<genexpr>", "<lambda>")


def read(folder: Path, side: Side) -> StackSamples:
    """The weights are seconds."""
    reader, seconds, count = _StackReader(side), defaultdict[str, float](float), 0
    for file in folder.glob("*.stacks"):
        header, _, text = file.read_text(errors="replace").partition("\n")
        if not text:
            continue
        interval, frame_seconds = map(float, header.split())
        for sample, times in Counter(_NEXT_SAMPLE.split(text)).items():
            # The benchmark stands still while its stack is written, which takes longer for a deep one.
            weight = times * max(interval - frame_seconds * sample.count("  File "), interval / 4)
            threads = _at_work(sample.split("\n\n"), reader)
            count += times * bool(threads)
            for thread in threads:
                seconds[thread] += weight / len(threads)
    stacks = [reader.stack(thread)._replace(weight=weight) for thread, weight in seconds.items()]
    return StackSamples(stacks, count, _calls(folder, reader))


def _at_work(threads: list[str], reader: "_StackReader") -> list[str]:
    """The threads that share a sample. The main one comes last, and may just be waiting for the others."""
    stacks = {thread: stack for thread in threads if (stack := reader.stack(thread)).frames}
    busy = [
        each for each, stack in stacks.items() if stack.charged and not _IDLE.search(stack.frames[-1].path)
    ]
    return busy or [each for each in threads[-1:] if each in stacks]


def _calls(folder: Path, reader: "_StackReader") -> CallCounts:
    calls = defaultdict[tuple[str, str], float](float)
    for file in folder.glob("*.calls"):
        for path, name, line, number in json.loads(file.read_text() or "[]"):
            frame = reader.own_frame(path, name, line)
            if frame and name not in _UNNAMED and (frame.function != MODULE or name == MODULE):
                calls[frame.path, frame.function] += number
    return calls


class _StackReader:
    def __init__(self, side: Side) -> None:
        self._records = Reader(side)
        self.own_frame = cache(self._own_frame)
        self.stack = cache(self._stack)

    def _own_frame(self, path: str, name: str, line: int) -> Frame | None:
        return self._records.own_frame(path, name, line) if os.path.isabs(path) else None

    def _stack(self, thread: str) -> Stack:
        frames: list[Frame] = []
        lines: list[int] = []
        charged: tuple[Frame, ...] = ()
        for path, line, name in reversed(list(_inside_the_probe(thread))):
            own = self.own_frame(path, name, line)
            if own and frames[-1:] == [own] and name in _UNNAMED:
                lines[-1] = line
                continue
            frames.append(own or Frame(path, name, 0))
            lines.append(line if own else 0)
            charged = (own,) if own else charged
        return Stack(tuple(frames), 0, charged, tuple(lines))


def _inside_the_probe(thread: str) -> Iterator[tuple[str, int, str]]:
    """The frames, innermost first, up to perfgate's own loop."""
    for path, line, name in _FRAME.findall(thread):
        if (path := _unescaped(path)).startswith(_PROBE):
            return
        yield path, int(line) if line.isdigit() else 0, _unescaped(name)
    if thread.rstrip().endswith("\n  ..."):
        yield _DEEPER.path, 0, _DEEPER.function


def _unescaped(text: str) -> str:
    return text.encode().decode("unicode_escape", errors="replace")
