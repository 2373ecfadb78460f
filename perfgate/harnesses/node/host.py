"""What starts a fresh worker for a file of benchmarks, and that worker."""

import threading
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from perfgate.common.quantities import seconds
from perfgate.harnesses.node import SEPARATOR
from perfgate.harnesses.node.channel import Channel, Message
from perfgate.workspace.processes import Failure
from perfgate.workspace.suite_instance import SuiteInstance


class BenchmarkFile(NamedTuple):
    path: str
    label: str
    """What the names of its benchmarks begin with, after the suite's own."""


class Offer(NamedTuple):
    """A benchmark that a worker is ready to run."""

    position: int
    skip: str | None


class Worker:
    """A process that is loading one file. A script may offer its benchmarks in several lots."""

    def __init__(self, instance: SuiteInstance, file: BenchmarkFile, channel: Channel) -> None:
        self.file = file
        self.thread = ""
        self.offers: dict[str, Offer] = {}
        """The present lot, by whole names."""
        self.is_waiting = False
        """It has offered a lot, and does nothing until it is asked."""
        self.has_ended = False
        self._channel = channel
        self._prefix = f"{instance.name}/{file.label}{SEPARATOR}"
        self._load_timeout = seconds(instance.side.config.load_timeout)
        self._uses = Counter[str]()
        self._offered: set[str] = set()

    def lots(self) -> Iterator[dict[str, Offer]]:
        """The present lot, and then the later ones. Raises Failure if the file does."""
        while not self.has_ended:
            if not self.is_waiting:
                self._take_lot()
                continue
            yield self.offers
            self.go_on()

    def go_on(self) -> None:
        self.is_waiting, self.offers = False, {}
        self._channel.send(do="continue")

    def _take_lot(self) -> None:
        message = self._channel.receive(self._load_timeout, "load_timeout")
        if "ended" in message:
            self.has_ended = True
            if message["ended"] or message.get("code"):
                raise Failure("could not be loaded", message["ended"] or f"Node {message['how']}.")
            return
        self.thread, self.is_waiting = message["thread"], True
        for position, each in enumerate(message["offers"]):
            name = self._prefix + each["name"].encode(errors="replace").decode()
            self._uses[name] += 1
            unique = name if self._uses[name] == 1 else f"{name} #{self._uses[name]}"
            self.offers[unique] = Offer(position, each.get("skip"))
        self._offered.update(self.offers)

    def has_passed(self, name: str) -> bool:
        """Whether it is too late to ask for a benchmark."""
        return not self.is_waiting or (name in self._offered and name not in self.offers)

    def find(self, name: str) -> Offer:
        for offers in self.lots():
            if name in offers:
                return offers[name]
        raise Failure("is not in the suite")

    def tell(self, **request: object) -> None:
        self.is_waiting = False
        self._channel.send(**request)

    def ask(self, timeout: float, **request: object) -> Message:
        self.tell(**request)
        return self.answer(timeout)

    def answer(self, timeout: float) -> Message:
        answer = self._channel.receive(timeout)
        if "ended" in answer:
            self.has_ended = True
            raise Failure(answer.get("how", "ended its worker"), answer["ended"])
        self.is_waiting = True
        if "error" in answer:
            raise Failure("raised an error", answer["error"][-4000:])
        return answer


class Host(ABC):
    """It has one worker at a time."""

    def __init__(self, instance: SuiteInstance, env: dict[str, str]) -> None:
        instance.side.prepare()
        self.instance = instance
        self._env = env
        self.stop: threading.Event | None = None
        """That of the parallel worker which uses it."""

    @abstractmethod
    def files(self) -> list[BenchmarkFile]:
        """Raises Failure if the suite cannot be started."""

    @abstractmethod
    def start(self, file: BenchmarkFile, seed: int) -> Worker:
        """End the present worker, and start another."""

    @abstractmethod
    def end_worker(self) -> None: ...

    @abstractmethod
    def close(self) -> None: ...

    def file_of(self, name: str) -> BenchmarkFile:
        for file in self.files():
            if name.startswith(f"{self.instance.name}/{file.label}{SEPARATOR}"):
                return file
        raise Failure("is not in the suite")
