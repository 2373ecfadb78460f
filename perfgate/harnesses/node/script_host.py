"""Scripts that use tinybench or mitata. Each worker is a Node process of its own."""

import os

from perfgate.harnesses.node.channel import SCRIPTS, Channel
from perfgate.harnesses.node.host import BenchmarkFile, Host, Worker
from perfgate.harnesses.node.scripts import ScriptHarness
from perfgate.tracers.node.reports import with_preload
from perfgate.workspace.suite_instance import SuiteInstance


class ScriptHost(Host):
    def __init__(self, harness: ScriptHarness, instance: SuiteInstance, env: dict[str, str]) -> None:
        super().__init__(instance, env)
        self._harness = harness
        self._channel: Channel | None = None

    def files(self) -> list[BenchmarkFile]:
        root, found = self.instance.side.root, []
        for path in (root / each for each in self.instance.suite.paths):
            if path.is_dir():
                inside = (
                    each
                    for each in sorted(path.rglob("*.*[jt]s*"))
                    if "node_modules" not in each.relative_to(path).parts
                )
                found += [
                    each
                    for each in inside
                    if each.is_file() and self._harness.is_script(each.name, each.read_bytes())
                ]
            elif path.exists():
                found.append(path)
        names = dict.fromkeys(os.path.relpath(each, root) for each in found)
        return [BenchmarkFile(name, name) for name in names]

    def start(self, file: BenchmarkFile, seed: int) -> Worker:
        self.end_worker()
        side, suite = self.instance.side, self.instance.suite
        script = side.root / file.path
        # Where `npm run` would start it.
        packages = (
            each
            for each in script.parents
            if each.is_relative_to(side.root) and (each / "package.json").exists()
        )
        env = self._env | with_preload(side.environment(suite) | self._env, SCRIPTS / "script.cjs")
        env["PERFGATE_HARNESS"] = self._harness.name
        self._channel = Channel(
            self.instance, [*suite.args, str(script)], next(packages, side.root), seed, env
        )
        self._channel.stop = self.stop
        return Worker(self.instance, file, self._channel)

    def close(self) -> None:
        self.end_worker()

    def end_worker(self) -> None:
        if self._channel:
            self._channel.close()
            self._channel = None
