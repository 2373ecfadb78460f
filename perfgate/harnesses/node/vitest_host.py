"""One Vitest, which keeps what it has transformed and gives each run of a file a worker of its own."""

import contextlib
import os
from collections import Counter

from perfgate.common.quantities import seconds
from perfgate.common.text import portable
from perfgate.harnesses.node.channel import SCRIPTS, Channel
from perfgate.harnesses.node.host import BenchmarkFile, Host, Worker
from perfgate.workspace.processes import Failure
from perfgate.workspace.suite_instance import SuiteInstance


class VitestHost(Host):
    def __init__(self, instance: SuiteInstance, env: dict[str, str]) -> None:
        super().__init__(instance, env)
        self._files: list[BenchmarkFile] | None = None
        self._worker: Worker | None = None
        self._channel = self._start_vitest()

    def _start_vitest(self) -> Channel:
        root, suite = self.instance.side.root, self.instance.suite
        folder = root / suite.paths[0]
        if not folder.is_dir():
            raise Failure(f"has no folder {suite.paths[0]} to run Vitest in; check 'path'")
        arguments = [str(SCRIPTS / "vitest_main.mjs"), str(root), *suite.args]
        return Channel(self.instance, arguments, folder.resolve(), 1, self._env)

    def files(self) -> list[BenchmarkFile]:
        if self._channel.is_closed or (self._files is not None and not self._channel.is_running):
            self._channel.close()
            self._channel, self._files = self._start_vitest(), None
        if self._files is None:
            message = self._channel.receive(seconds(self.instance.side.config.load_timeout), "load_timeout")
            if "files" not in message:
                self._channel.close()
                raise Failure(f"{message['how']} while Vitest was starting", message["ended"])
            paths = [portable(os.fsencode(each["path"])) for each in message["files"]]
            uses = Counter(paths)
            self._files = [
                BenchmarkFile(path, path if uses[path] == 1 else f"{path} [{each['project']}]")
                for path, each in zip(paths, message["files"], strict=True)
            ]
        return self._files

    def start(self, file: BenchmarkFile, seed: int) -> Worker:
        self.end_worker()
        index = self.files().index(file)
        self._channel.stop = self.stop
        self._channel.seed_workers(seed)
        self._channel.write_input(str(index))
        self._worker = Worker(self.instance, file, self._channel)
        return self._worker

    def end_worker(self) -> None:
        """One that is busy can only be ended together with Vitest."""
        worker, self._worker = self._worker, None
        if worker and worker.is_waiting:
            with contextlib.suppress(Failure):
                for _ in worker.lots():
                    pass
        if worker and not worker.has_ended:
            self._channel.close()

    def close(self) -> None:
        self._channel.close()
