"""One Python with a suite imported, and the processes that it forks."""

import contextlib
import json
import math
import socket
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Literal

from perfgate.common.quantities import seconds
from perfgate.errors import PerfgateError
from perfgate.harnesses.fork_server import ForkServerHarness
from perfgate.harnesses.session import BenchmarkProcess, SessionOptions, Trial
from perfgate.probe.counters import Count, Mark
from perfgate.workspace import processes
from perfgate.workspace.cores import Stopped
from perfgate.workspace.interpreter import PROBE
from perfgate.workspace.processes import Failure, HarnessSkip, Log
from perfgate.workspace.readings import Counters, Reading, Span
from perfgate.workspace.suite_instance import SuiteInstance

_METRICS = {
    "time": {"time": "s", "cpu": "s", "memory": "B"},
    "self-timed": {"time": "s"},
    "memory": {"memory": "B"},
}
_UNIT_NAMES = {"seconds": "s", "bytes": "B", "joules": "J"}
_FENCED_SECONDS = 0.2
Message = dict[str, Any]


class Server:
    """It starts loading at once, and is waited for when needed."""

    def __init__(
        self,
        harness: ForkServerHarness,
        instance: SuiteInstance,
        options: SessionOptions,
        trace: Message | None = None,
        tool: Sequence[str] = (),
    ) -> None:
        self.instance = instance
        self._harness = harness
        self._stop = options.stop
        self.longest_run = options.longest_run
        side, suite = instance.side, instance.suite
        side.prepare()
        self.log = Log(side.workspace.fresh("log"))
        self._socket, theirs = socket.socketpair()
        self._buffer = b""
        self._listing: Message | None = None
        self._started = time.monotonic()
        self.load_seconds = 0.0
        self.is_usable = True
        self._is_traced = bool(trace)
        self.strays = processes.Strays()
        with theirs:
            command = [*tool, side.python, str(PROBE / "boot/serve.py"), str(theirs.fileno())]
            env = harness.variables(instance) | instance.environment(options.seed) | self.strays.environment
            self._process = processes.start(command, side.root, env, self.log, [theirs.fileno()])
        self.send(
            loader=harness.loader,
            paths=suite.paths,
            args=suite.args,
            modules=options.modules,
            excluded=options.left_out,
            seed=options.seed,
            trace=trace,
            is_trial=options.is_trial,
            # A profile must see setup_cache run, so it gets no folder to find the result in.
            scratch="" if trace else str(side.home / "scratch"),
        )

    @property
    def listing(self) -> Message:
        # Not a cached_property: before Python 3.12, that has one lock for all threads to wait at.
        self.wait_until_loaded()
        assert self._listing
        return self._listing

    def wait_until_loaded(self) -> None:
        self._listing = self._listing or self._load()

    def _load(self) -> Message:
        try:
            listing = self.receive(seconds(self.instance.side.config.load_timeout), "load_timeout")
        except Failure as failure:
            for package in self._harness.python_packages:
                if f"No module named '{package}'" in failure.output:
                    raise PerfgateError(
                        f"{package} is not installed in {self.instance.side.interpreter.executable}. Install "
                        "it there, or set 'python' in the config to your project's interpreter."
                    ) from None
            raise Failure(f"{failure} while loading its suite", failure.output) from None
        self.load_seconds = time.monotonic() - self._started
        return listing

    def send(self, **message: object) -> None:
        with contextlib.suppress(OSError):  # The next receive reports a dead server.
            self._socket.sendall(json.dumps(message).encode() + b"\n")

    def receive(self, timeout: float, key: str = "timeout") -> Message:
        deadline = time.monotonic() + timeout
        while b"\n" not in self._buffer:
            if self._stop and self._stop.is_set():
                raise Stopped
            # Wakes now and then, as a forked child can hold the socket open after the server has died.
            self._socket.settimeout(min(max(deadline - time.monotonic(), 0.001), processes.POLL_SECONDS))
            try:
                chunk = self._socket.recv(1 << 20)
            except TimeoutError:
                self.log.keep_small()
                if self._process.poll() is None and time.monotonic() < deadline:
                    continue
                chunk = b""
            except ConnectionError:
                chunk = b""
            if not chunk:
                self.is_usable = False
                is_late = time.monotonic() >= deadline
                what = (
                    processes.timed_out(timeout, key)
                    if is_late
                    else processes.describe_exit(self._exit_code())
                )
                raise Failure(what, self.log.tail())
            self._buffer += chunk
        line, _, self._buffer = self._buffer.partition(b"\n")
        message: Message = json.loads(line)
        return message

    def _exit_code(self) -> int:
        for _ in range(200):
            if self._process.poll() is None:
                time.sleep(0.01)
        processes.signal_group(self._process.pid)
        return self._process.wait()

    @contextlib.contextmanager
    def fork(
        self, name: str, timeout: float, seed: int, grace: float = 0, **request: object
    ) -> Iterator["ForkedProcess"]:
        """Run one benchmark in a process of its own, up to the point where it has something to say."""
        own_name = name.removeprefix(f"{self.instance.name}/")
        if own_name not in self.listing["modules"]:
            if skipped := self.listing["skipped"]:
                raise HarnessSkip(next(iter(skipped.values())))
            broken = "\n".join(self.listing["broken"].values())
            raise Failure("could not be loaded" if broken else "is not in the suite", broken[-4000:])
        self.log.clear()
        self.send(name=own_name, seed=seed, **request)
        pid = self.receive(timeout)["pid"]
        forked = ForkedProcess(self, pid, timeout)
        try:
            yield forked
            forked.finish()
        finally:
            if grace and forked.has_ended:
                processes.wind_up(pid, grace)
            processes.signal_group(pid)
            if forked.has_been_timed:
                self.strays.kill()
            self.is_usable &= not self.listing["single_use"]
            with contextlib.suppress(Failure):
                while self.is_usable and not forked.has_exited:
                    forked.has_exited = "exit" in self.receive(5)

    def close(self) -> None:
        processes.signal_group(self._process.pid)
        self._process.wait()
        if self._is_traced:
            self.strays.kill()
        self._socket.close()
        self.log.close()


class ForkedProcess(BenchmarkProcess):
    def __init__(self, server: Server, pid: int, timeout: float) -> None:
        self._server = server
        self.pid = pid
        self._timeout = timeout
        self._greeting: Message | None = None
        self.has_ended = self.has_exited = self.has_been_timed = False

    @property
    def greeting(self) -> Message:
        self.wait_until_set_up()
        assert self._greeting
        return self._greeting

    def wait_until_set_up(self) -> None:
        self._greeting = self._greeting or self._answer(self._timeout)
        self._timeout = min(self._timeout, self._greeting.get("timeout") or math.inf)

    def trial(self) -> Trial:
        self._ask(self._timeout, do="first call")
        answer = self._ask(self._timeout, do="trial", longest_run=self._server.longest_run)
        self._server.instance.side.verify_origin(answer["files"])
        unit: str = self.greeting["unit"]
        units = _METRICS.get(self.greeting["kind"], {"value": _UNIT_NAMES.get(unit, unit)})
        return Trial(
            answer["seconds"],
            units,
            answer["number"],
            answer["warm_up"],
            is_self_contained=answer["is_self_contained"],
            can_be_metered="cpu" in units and not answer["is_cold"],
            is_cold=answer["is_cold"],
            first_seconds=answer["first"],
        )

    def run(self, number: int, seed: int) -> Reading:
        return self._checked(self._ask(self._timeout, do="batch", number=number, seed=seed, counters=[]))

    def metered_run(self, number: int, seed: int, counters: Counters) -> tuple[Reading, Span | None]:
        reading = self._ask(self._timeout, do="batch", number=number, seed=seed, counters=counters.sources)
        first, last = map(_as_mark, reading.pop("marks"))
        return self._checked(reading), Span(first, last, reading["elapsed"], reading["time"] * number)

    def _checked(self, reading: Message) -> Reading:
        if math.isnan(reading.get("value", 0)):
            raise HarnessSkip("it returned NaN, which asv takes for no result")
        if math.isinf(reading.get("value", 0)):
            raise Failure(f"returned {reading['value']}, which cannot be compared")
        return {"time": reading["value"]} if self.greeting["kind"] == "self-timed" else reading

    def run_fenced(self, seed: int) -> int:
        """Under Valgrind: a warm batch between the marks of the fence. Returns its number of calls."""
        if self.greeting["kind"] != "time":
            raise Failure("times itself in another process, so its instructions cannot be counted")
        number: int = self.greeting["cold_calls"]
        if not number:
            trial = self.trial()
            number = trial.number or max(1, round(_FENCED_SECONDS / trial.seconds))
        self._ask(self._timeout, do="batch", number=number, seed=seed, fenced=True)
        return number

    def observe(self, what: Literal["stacks", "calls"], folder: Path, seconds: float) -> None:
        """Warm up as for timing, and then leave a record of at least one run in the folder."""
        number, trial = self.greeting["cold_calls"], None
        if not number and (trial := self.trial()).is_cold:
            raise Failure("can be called only once in a process")
        if trial:
            number = trial.number or max(1, round(seconds / trial.seconds))
        lasting = seconds if trial else 0
        self._ask(self._timeout + seconds, do=what, folder=str(folder), number=number, seconds=lasting)

    def finish(self) -> None:
        """Let the rest of the test and its teardown run: they can still fail."""
        if "kind" in self.greeting:
            self._server.send(do="finish")
        self._answer(self._timeout)

    def _ask(self, timeout: float, **request: object) -> Message:
        self.wait_until_set_up()
        if not self.has_been_timed:
            # What a fixture or `setup_cache` started may have to serve later processes.
            self._server.strays.spare_present()
            self.has_been_timed = True
        self._server.log.clear()
        self._server.send(**request)
        return self._answer(timeout)

    def _answer(self, timeout: float) -> Message:
        answer = self._server.receive(timeout)
        self.has_ended = bool(answer.keys() & {"done", "skip", "error"})
        if "exit" in answer:
            self.has_exited = True
            raise Failure(processes.describe_exit(answer["exit"]), self._server.log.tail())
        if "skip" in answer:
            raise HarnessSkip(answer["skip"])
        if "error" in answer:
            raise Failure("raised an error", self._server.log.tail())
        return answer


def _as_mark(counts: Sequence[Sequence[float] | None]) -> Mark:
    """From JSON."""
    return [Count(each[0], int(each[1]), each[2]) if each else None for each in counts]
