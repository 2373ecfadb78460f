"""Traces a shell command, in whichever languages it turns out to run."""

import contextlib
import json
import os
import posixpath
import re
import time
from functools import partial

from perfgate.model.profile import Profile, Reach
from perfgate.tracers.coverage import Sources
from perfgate.tracers.listings import Listings, add_shell_paths
from perfgate.tracers.native import callgrind
from perfgate.tracers.native.binary import is_program
from perfgate.tracers.native.tracer import NativeBenchmark, NativeTracer
from perfgate.tracers.node.reports import NodeReports
from perfgate.tracers.node.tracer import NodeTracer, account_for_files
from perfgate.tracers.python import cache_files, records, spawned_programs
from perfgate.tracers.python.reach import Loaded
from perfgate.tracers.python.tracer import PythonBenchmark, PythonTracer
from perfgate.tracers.tracer import GRACE, SEED, Trace
from perfgate.workspace.suite_instance import SuiteInstance
from perfgate.workspace.timed_command import Invocation, execute
from perfgate.workspace.watcher import Watcher

LONG_RUN = 60.0
"""Seconds. What takes longer is traced only once, and a later run is taken to follow any path."""
_UTILITIES = (
    "basename|cat|chmod|cmp|cp|cut|date|diff|dirname|expr|grep|head|ln|ls|mkdir|mktemp|mv|readlink|rm|rmdir"
    "|sed|seq|sleep|sort|tail|tee|touch|tr|uname|uniq|wc|yes"
)
"""They start no other program, so Valgrind can leave them out."""
_SKIPPED = (
    *(f"{folder}/{name}" for folder in ("/bin", "/usr/bin") for name in _UTILITIES.split("|")),
    "*/node",
)
_GLUE = re.compile(rf"(ba|da)?sh|node|np[mx]|for|do|done|if|then|else|fi|while|test|\[|printf|{_UTILITIES}")
"""All that these do with the repository shows in the files that they open, or in what they start."""


def trace_command(instance: SuiteInstance, invocation: Invocation, timeout: float) -> Trace:
    side, python = instance.side, PythonTracer(instance)
    side.prepare()
    started = time.time()
    trace = _trace(python, invocation, timeout)
    if cached := cache_files.written_before(started, trace.profile.reach, python.reader.places, side):
        if again := cache_files.traced_without(cached, side, partial(_trace, python, invocation, timeout)):
            again.profile.reach |= trace.profile.reach
            return again
        trace.profile.reach.gaps.add(cache_files.gap(cached))
    return trace


def _trace(python: PythonTracer, invocation: Invocation, timeout: float) -> Trace:
    instance, side = python.instance, python.instance.side
    sources, folder = Sources.of(side), records.new_folder(side)
    node, listings = NodeReports(side), Listings(sources)

    def run(phase: str, seed: int = SEED) -> list[records.Record]:
        env = node.environment(side.environment(instance.suite), phase) | listings.environment
        env["PERFGATE_TRACE"] = json.dumps(records.settings(instance, folder) | {"phase": phase})
        execute(instance, invocation._replace(env=env), seed, timeout, grace=GRACE)
        return records.collect(folder)

    with contextlib.closing(Watcher(side.root, counts_listings=True)) as watcher:
        started = time.monotonic()
        cold = run("cold", SEED + 1)
        is_long = time.monotonic() - started > LONG_RUN and not node.has_started
        repeats = not is_long and (bool(cold) or node.has_started)
        warm = run("warm") if repeats else []
        if is_long:
            costed = cold = [each | {"phase": "warm"} if each["phase"] == "cold" else each for each in cold]
        else:
            started = time.monotonic()
            costed = warm + run("sample")
        seconds = time.monotonic() - started
        watched, listed = watcher.take(), listings.folders(watcher, is_python_traced=True)
    calls = python.reader.observe(
        cold + warm, watched, [["sh", "-c", invocation.line]] * (2 if repeats else 1)
    )
    varies = bool(cold) and (
        is_long or calls.goes_beyond("cold", "warm") or calls.goes_beyond("warm", "cold")
    )
    loaded = Loaded(records.Observed(), python.reader.places)
    reach = loaded.reach_of(calls, varies=varies, counts_imports=True)
    profile = Profile(reach=reach, seconds=seconds)
    trace = python.trace(PythonBenchmark(costed, profile))

    if node.has_started:
        trace.add(NodeTracer(instance).trace(node))
        account_for_files(trace, sources)
        reach = profile.reach
    if built := [str(side.root / name) for name in reach.built if is_program(side.root / name)]:
        count = partial(
            callgrind.count, instance, invocation, SEED, timeout, addresses=True, skipped=_SKIPPED
        )
        data = (reach.built & side.products) - {os.path.relpath(path, side.root) for path in built}
        native = NativeTracer(instance).trace(
            NativeBenchmark(count, invocation, seconds, timeout, built, data)
        )
        trace.add(native)
        profile.reach.built -= native.explained
    profile.reach.listed |= listed
    add_shell_paths(profile.reach, [invocation.line], sources)
    if built or node.has_started:
        _forgive_glue(profile.reach, calls.unseen)
    if not (profile.reach.functions or profile.reach.opened or profile.reach.gaps):
        profile.reach.gaps.add("it was not seen to use any file of the repository")
    return trace


def _forgive_glue(reach: Reach, unseen: set[str]) -> None:
    """Scripts and programs of the repository are accounted for, by their trace or as files."""
    own = {posixpath.basename(path) for path in reach.opened}
    others = {name for name in unseen - own if reach.unwatched or not _GLUE.fullmatch(name)}
    reach.gaps -= {spawned_programs.gap(unseen)}
    if others:
        reach.gaps.add(spawned_programs.gap(others))
    if reach.unwatched:
        reach.gaps.add("the kernel did not report the files that it opens")
