"""The runner's side of an action: inputs, outputs, the summary and the log."""

import base64
import json
import os
import re
import secrets
import sys
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from perfgate.common import inputs
from perfgate.errors import PerfgateError, abandon, suggest
from perfgate.git.process import configuring
from perfgate.report.escaping import printable, without_commands

SUMMARY_BYTES = 1_000_000
_MODES = ("plan", "report", "check", "comment", "link", "changes", "bisect", "run", "profile")
_ANNOTATION_CHARACTERS = 4000


class Runner:
    def __init__(self, env: Mapping[str, str]) -> None:
        self.env = env
        self.event_name = env.get("GITHUB_EVENT_NAME", "")
        self.repository = env.get("GITHUB_REPOSITORY", "")
        self.server = env.get("GITHUB_SERVER_URL", "https://github.com").rstrip("/")
        self.workspace = Path(env.get("GITHUB_WORKSPACE") or Path.cwd())
        self.project = self.workspace / self.input("working-directory")
        self.folder = self.workspace / self.input("folder", "perfgate-out")
        """Where the stages leave their files for each other."""

    @property
    def mode(self) -> str:
        return self.input("mode", "plan", _MODES)

    def input(self, name: str, default: str = "", choices: Collection[str] = ()) -> str:
        # The runner keeps hyphens in the variable's name, and some shells drop such variables.
        spellings = (f"INPUT_{name.upper()}", f"INPUT_{name.upper().replace('-', '_')}")
        value = next((value for key in spellings if (value := self.env.get(key, "").strip())), default)
        if choices and value not in choices:
            raise PerfgateError(f"The input '{name}' cannot be '{value}'. {suggest(value, choices)}")
        return value

    def number(self, name: str, default: int, lowest: int, highest: int) -> int:
        value = self.input(name, str(default))
        if not (value.isdecimal() and lowest <= int(value) <= highest):
            raise PerfgateError(
                f"The input '{name}' must be a number from {lowest} to {highest}, not '{value}'."
            )
        return int(value)

    def event(self) -> dict[str, Any]:
        try:
            path = Path(self.env["GITHUB_EVENT_PATH"])
            payload = inputs.parse_json(inputs.load(path, inputs.METADATA_BYTES), str(path))
        except (KeyError, PerfgateError) as error:
            raise PerfgateError(
                f"The event cannot be read ({error}). Outside GitHub Actions, use `perfgate check`."
            ) from None
        return payload if isinstance(payload, dict) else {}

    @property
    def run_url(self) -> str:
        return f"{self.server}/{self.repository}/actions/runs/{self.env.get('GITHUB_RUN_ID', '')}"

    def is_artifact(self, address: str, run_id: str = "") -> bool:
        """Whether an address is that of a file which a run uploaded: by default, this run."""
        run = f"{self.server}/{self.repository}/actions/runs/{run_id}" if run_id else self.run_url
        return bool(re.fullmatch(rf"{re.escape(run)}/artifacts/[0-9]+", address))

    def git_environment(self, *, uses_ssh: bool = False) -> dict[str, str]:
        """Settings for perfgate's own git commands. Nothing is written to the clone's config."""
        settings = [("safe.directory", "*")]
        if token := self.input("token"):
            credential = base64.b64encode(f"x-access-token:{token}".encode()).decode()
            self._command("add-mask", credential)
            header = f"http.{self.server}/.extraheader"
            # The empty value drops the header that checkout may have left: two give HTTP 400.
            settings += [(header, ""), (header, f"AUTHORIZATION: basic {credential}")]
            # Git LFS knows no such reset, but takes only the headers of the longest URL that fits.
            for name in (self.repository, f"{self.repository}.git"):
                settings.append((f"http.{self.server}/{name}/info/lfs.extraheader", settings[2][1]))
            if not uses_ssh:
                # As checkout does, since a job without a key can fetch submodules only over HTTPS.
                host = urlsplit(self.server).hostname
                spellings = (f"git@{host}:", f"ssh://git@{host}/")
                settings += [(f"url.{self.server}/.insteadOf", each) for each in spellings]
        return configuring(self.env, settings)

    def set_outputs(self, verdict: str, *, run: bool, shards: int = 1) -> None:
        # GitHub takes an empty matrix for an error, so `run` says whether to use it.
        matrix = json.dumps({"shard": list(range(max(shards, 1)))})
        self._append("GITHUB_OUTPUT", f"run={json.dumps(run)}\nmatrix={matrix}\nverdict={verdict}\n")

    def add_summary(self, markdown: str) -> None:
        self._append("GITHUB_STEP_SUMMARY", markdown)

    def log(self, text: str) -> None:
        """Problem matchers aside, the runner obeys nothing in this text."""
        token = secrets.token_hex(16)
        self._write(f"::stop-commands::{token}\n{without_commands(text).rstrip()}\n::{token}::\n")

    def annotate(self, level: str, message: str, **properties: object) -> None:
        self._command(level, printable(message)[:_ANNOTATION_CHARACTERS], **properties)

    def _command(self, name: str, message: str, **properties: object) -> None:
        def escaped(text: str, special: str) -> str:
            return "".join(
                f"%{ord(each):02X}" if each in special else each for each in without_commands(text)
            )

        listed = ",".join(
            key + "=" + escaped(str(value), "%\r\n:,") for key, value in properties.items() if value
        )
        command = f"{name} {listed}" if listed else name
        self._write(f"::{command}::" + escaped(message, "%\r\n") + "\n")

    def _write(self, text: str) -> None:
        try:
            sys.stdout.buffer.write(text.encode(errors="replace"))
            sys.stdout.flush()
        except OSError:  # The exit code and the outputs still tell.
            abandon(sys.stdout)

    def _append(self, variable: str, text: str) -> None:
        if path := self.env.get(variable):
            try:
                with open(path, "a", encoding="utf-8") as file:
                    file.write(text)
            except OSError as error:
                raise PerfgateError(
                    f"Cannot write to {variable}: {error.strerror}. Free some space on the runner."
                ) from None


def hand_back(workspace: Path, folders: Collection[Path]) -> None:
    """A container runs as root, and root's files would break the next checkout."""
    owner = workspace.stat()
    if os.geteuid() != 0 or owner.st_uid == 0:
        return
    for folder in folders:
        above = [parent for parent in folder.parents if parent.is_relative_to(workspace)]
        for path in (*above, folder, *folder.rglob("*")):
            if os.path.lexists(path) and path.lstat().st_uid == 0:
                os.lchown(path, owner.st_uid, owner.st_gid)
