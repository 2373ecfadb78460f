"""Criterion: cargo builds the bench targets once, and each is run a benchmark at a time."""

import json
import math
import os
import re
import shutil
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from perfgate import formats
from perfgate.common.documents import digest
from perfgate.harnesses.self_timed.compiled import NativeRunner
from perfgate.harnesses.self_timed.runner import (
    HarnessOutput,
    ListedBenchmark,
    Listing,
    RunRequest,
    exactly,
    invoke,
    named_apart,
    readable,
)
from perfgate.tracers.native import callgrind
from perfgate.tracers.native.counting import Counting
from perfgate.workspace import kept_builds
from perfgate.workspace.processes import Failure
from perfgate.workspace.timed_command import Invocation

_FENCE = callgrind.Fence("*criterion::bencher::*Bencher*::iter*")
_WITH_LINES = ("profile.bench.debug=1", "profile.bench.strip=false", 'profile.bench.split-debuginfo="off"')
_BRIEF = ("--noplot", "--sample-size=10", "--nresamples=1001")


class CriterionRunner(NativeRunner):
    @cached_property
    def _targets(self) -> list[tuple[str, Path, Path]]:
        """Each bench program, with its source and its crate's folder."""
        self._require("cargo", "Rust")
        targets = []
        for path in (self.side.root / path for path in self.suite.paths):
            crate = next((each for each in (path, *path.parents) if (each / "Cargo.toml").is_file()), None)
            if not (path.exists() and crate):
                continue
            for message in self.side.once((crate, *self.suite.args), partial(self._build, crate)):
                source = Path(message["target"]["src_path"])
                if "bench" in message["target"]["kind"] and source.is_relative_to(path):
                    targets.append((message["executable"], source, Path(message["manifest_path"]).parent))
        return [each for each in targets if b"CRITERION_" in Path(each[0]).read_bytes()]

    def _build(self, crate: Path) -> list[dict[str, Any]]:
        target = self.side.home / "target"
        locks = (
            folder / "Cargo.lock"
            for folder in (crate, *crate.parents)
            if folder.is_relative_to(self.side.root)
        )
        pins = next(filter(Path.exists, locks), crate / "Cargo.toml").read_text(errors="replace")
        key = digest([pins, self.suite.args, self._ask(invoke("rustc", "--version", folder=crate))])
        self._borrow_dependencies(target, key)
        command = ["cargo", "bench", "--no-run", "--bench=*", "--message-format=json-render-diagnostics"]
        command += [f"--target-dir={target}", *(f"--config={setting}" for setting in _WITH_LINES)]
        output = self.side.build_step([*command, *self.suite.args], crate, self.suite)
        (self.side.home / "cargo-built").touch()
        kept_builds.keep(key, target)
        messages = [json.loads(line) for line in output.splitlines() if line.startswith(b'{"reason"')]
        return [message for message in messages if message.get("executable")]

    def _borrow_dependencies(self, target: Path, key: str) -> None:
        """Start from another side's build, or from one that was kept."""
        if target.exists():
            return
        if donor := next(self.side.workspace.path.glob("*/cargo-built"), None):
            shutil.copytree(donor.with_name("target"), target, symlinks=True)
        elif not kept_builds.restore(key, target):
            return
        # cargo goes by time stamps, so this side's files are made newer.
        for folder, _, files in os.walk(self.side.root):
            for name in files:
                os.utime(Path(folder, name), follow_symlinks=False)

    def _list(self) -> Listing:
        entries = [
            ListedBenchmark(os.path.relpath(source, self.side.root), program, name)
            for program, source, crate in self._targets
            for name in re.findall(
                r"^(.+): bench(?:mark)?$",
                self._ask(self._invocation(program, "--list")),
                re.MULTILINE,
            )
        ]
        return Listing(named_apart(entries), {})

    def _invocation(self, program: str, *options: str, home: Path | None = None) -> Invocation:
        crate = next(crate for each, _, crate in self._targets if each == program)
        home = home or self.side.home / "criterion"
        # Without the second, Criterion runs cargo to find it.
        env = {
            "CRITERION_HOME": home,
            "CARGO_TARGET_DIR": self.side.home / "target",
            "CARGO_MANIFEST_DIR": crate,
        }
        return invoke(program, "--bench", *options, folder=crate, env={k: str(v) for k, v in env.items()})

    def _one(self, name: str, *options: str, home: Path | None = None) -> Invocation:
        entry = self.entry(name)
        return self._invocation(entry.program, *options, "--", exactly(entry.own_name), home=home)

    def _seconds(self, name: str, wanted: float) -> str:
        """Before 0.5, Criterion takes only whole seconds."""
        program = self.entry(name).program
        takes_fractions = self.side.once(program, partial(self._takes_fractions, program))
        return f"{wanted:.4f}" if takes_fractions else str(math.ceil(wanted))

    def _takes_fractions(self, program: str) -> bool:
        try:
            self._ask(self._invocation(program, "--list", "--warm-up-time=0.5"))
        except Failure:
            return False
        return True

    def run(self, request: RunRequest) -> HarnessOutput:
        name = request.name
        home, window = self.side.workspace.fresh("results"), self._window(request)
        times = (
            f"--warm-up-time={self._seconds(name, window / 4)}",
            f"--measurement-time={self._seconds(name, window)}",
        )
        try:
            process = self._execute(self._one(name, *_BRIEF, *times, home=home), request)
            return HarnessOutput(
                readable(lambda: formats.read(home), process), self.entry(name).own_name, process
            )
        finally:
            shutil.rmtree(home, ignore_errors=True)

    def instructions(self, name: str, counting: Counting, seed: int, timeout: float) -> float:
        return self._counted_once(name, seed, timeout, addresses=False).per_operation

    def _counted_once(self, name: str, seed: int, timeout: float, *, addresses: bool) -> callgrind.Counts:
        invocation = self._one(name, "--test")
        return callgrind.count(self.instance, invocation, seed, timeout, _FENCE, addresses=addresses)

    def count(self, name: str, seed: int, timeout: float, *, addresses: bool) -> callgrind.Counts:
        once = self._counted_once(name, seed, timeout, addresses=addresses)
        # Later iterations may take other paths than the first.
        more = callgrind.count(self.instance, self.busy(name), seed, timeout, addresses=addresses)
        return once._replace(dumps=once.dumps + more.dumps)

    def busy(self, name: str) -> Invocation:
        return self._one(name, "--profile-time=1")
