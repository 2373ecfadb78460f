"""Runs the container action on the demo's commits, with the mounts and variables that a runner gives it.

Usage: python examples/in_container.py IMAGE
"""

import json
import subprocess
import sys
from pathlib import Path

from demo import commits


def main(image: str) -> int:
    for root, deserved in commits():
        base, head = subprocess.check_output(
            ["git", "rev-parse", "HEAD~1", "HEAD"], cwd=root, text=True
        ).split()
        event = {"before": base, "after": head, "repository": {"default_branch": "main"}}
        Path(root.parent, "event.json").write_text(json.dumps(event))
        variables = {
            "INPUT_MODE": "check",
            "GITHUB_EVENT_NAME": "push",
            "GITHUB_EVENT_PATH": "/github/workflow/event.json",
            "GITHUB_WORKSPACE": "/github/workspace",
            "GITHUB_REPOSITORY": "example/demo",
            "GITHUB_REF": "refs/heads/feature",
            "GITHUB_SHA": head,
        }
        options = [f"--env={name}={value}" for name, value in variables.items()]
        options += [f"--volume={root}:/github/workspace", f"--volume={root.parent}:/github/workflow:ro"]
        code = subprocess.run(
            ["docker", "run", "--rm", "--workdir=/github/workspace", *options, image]
        ).returncode
        strangers = [path for path in root.rglob("*") if path.lstat().st_uid != root.stat().st_uid]
        if code != deserved or strangers:
            print(f"Expected exit code {deserved} and no files of root's; got {code} and {strangers}.")
            return 1
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
