"""What `hook.cjs` and V8 leave behind in a traced run."""

import contextlib
import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import msgspec

from perfgate.workspace.side import Side

_HOOK = Path(__file__).with_name("hook.cjs")
WITHOUT_INLINING = {"PERFGATE_NODE_WITHOUT_INLINING": "1"}
"""For the hook. V8 often gives the samples of an inlined function to its caller."""
Thread = str
"""The ids of a process and of a thread in it, joined by a hyphen."""


class ParsedScript(msgspec.Struct, rename="camel"):
    script_id: str
    url: str
    start_column: int = 0
    """Below 0 by the length of a wrapper that its source map does not know of."""
    text: str | None = None
    """None for an installed package's, which is as on disk."""


def with_preload(given: Mapping[str, str], script: Path) -> dict[str, str]:
    """The variable by which every Node process loads a script first."""
    options = f"--require {json.dumps(str(script), ensure_ascii=False)} {given.get('NODE_OPTIONS', '')}"
    return {"NODE_OPTIONS": options.strip()}


class NodeReports:
    """The folder in which Node processes leave their reports, by phase."""

    def __init__(self, side: Side) -> None:
        self._folder = side.workspace.fresh("node")
        self._folder.mkdir()

    def environment(self, given: Mapping[str, str], phase: str) -> dict[str, str]:
        """Scripts are recorded in any phase. `cold` and `warm` add coverage, and `sample` a CPU profile."""
        folder = self._folder / phase
        folder.mkdir()
        return with_preload(given, _HOOK) | {
            "PERFGATE_NODE": str(folder),
            "PERFGATE_NODE_SAMPLES": "1" if phase == "sample" else "",
            "NODE_V8_COVERAGE": str(folder) if phase in ("cold", "warm") else "",
        }

    @property
    def has_started(self) -> bool:
        return any(self._folder.glob("*/started-*"))

    def read(self, phase: str, kind: str) -> Iterator[tuple[Thread, Any]]:
        """A process that was killed may have left half a file."""
        for path in sorted((self._folder / phase).glob(f"{kind}-*.json")):
            _, process, *_, thread = path.stem.split("-")
            with contextlib.suppress(ValueError):
                yield f"{process}-{thread}", json.loads(path.read_bytes())

    def main_threads(self, phase: str) -> set[Thread]:
        """Of all processes that started."""
        return {f"{path.name.split('-')[1]}-0" for path in (self._folder / phase).glob("started-*")}

    def threads(self, phase: str) -> set[Thread]:
        return {path.stem.removeprefix("scripts-") for path in (self._folder / phase).glob("scripts-*")}

    def scripts(self, phase: str, thread: Thread) -> dict[str, ParsedScript]:
        """By their ids."""
        found = {}
        with contextlib.suppress(FileNotFoundError):
            for line in (self._folder / phase / f"scripts-{thread}.jsonl").read_bytes().splitlines():
                with contextlib.suppress(ValueError):
                    # Unlike msgspec, json takes half a surrogate pair, which a script may hold.
                    script = msgspec.convert(json.loads(line), ParsedScript)
                    found[script.script_id] = script
        return found
