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
    def __init__(self, instance: SuiteInstance, seed: int, env: dict[str, str]) -> None:
        super().__init__(instance, seed, env)
        self._files: list[BenchmarkFile] | None = None
        self._worker: Worker | None = None
        self._channel = self._start_vitest()

    def _start_vitest(self) -> Channel:
        root, suite = self.instance.side.root, self.instance.suite
        folder = root / suite.paths[0]
        if not folder.is_dir():
            raise Failure(f"has no folder {suite.paths[0]} to run Vitest in; check 'path'")
        arguments = [str(SCRIPTS / "vitest_main.mjs"), str(root), *suite.args]
        return Channel(self.instance, arguments, folder.resolve(), self._seed, self._env)

    def files(self) -> list[BenchmarkFile]:
        if self._files is None:
            message = self._channel.receive(seconds(self.instance.side.config.load_timeout), "load_timeout")
            if "files" not in message:
                raise Failure(f"{message['how']} while Vitest was starting", message["ended"])
            paths = [portable(os.fsencode(each["path"])) for each in message["files"]]
            uses = Counter(paths)
            self._files = [
                BenchmarkFile(path, path if uses[path] == 1 else f"{path} [{each['project']}]")
                for path, each in zip(paths, message["files"], strict=True)
            ]
        return self._files

    def start(self, file: BenchmarkFile) -> Worker:
        if not self._ends_its_worker():
            self._channel.close()
            self._channel, self._files = self._start_vitest(), None
        self._channel.write_input(str(self.files().index(file)))
        self._worker = Worker(self.instance, file, self._channel)
        return self._worker

    def _ends_its_worker(self) -> bool:
        worker, self._worker = self._worker, None
        if worker and worker.is_waiting:
            with contextlib.suppress(Failure):
                for _ in worker.lots():
                    pass
        return not worker or (worker.has_ended and self._channel.is_running)

    def close(self) -> None:
        self._channel.close()
