"""Makes a repository of examples/demo, commits two changes, and runs the gate on each.

Usage: python examples/demo.py [COMMAND THAT STARTS PERFGATE]
"""

import contextlib
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

CHANGES = (
    ("Shout louder", '+ "!"', '+ "!!!"', 0),
    ("Look words up in the list", "not in seen", "not in unique", 1),
)
"""Each with its message, the text to replace, the replacement, and the exit code that it deserves."""


def git(root: Path, *args: str) -> None:
    settings = ["-c", "user.name=demo", "-c", "user.email=demo@example.invalid", "-c", "commit.gpgsign=false"]
    subprocess.run(["git", *settings, *args], cwd=root, check=True, stdout=subprocess.DEVNULL)


@contextlib.contextmanager
def repository(example: str, message: str) -> Iterator[Path]:
    """A temporary repository with one commit, of a folder beside this file."""
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder, example)
        shutil.copytree(Path(__file__).with_name(example), root, ignore=shutil.ignore_patterns("__pycache__"))
        git(root, "init", "-q", "-b", "main")
        git(root, "add", ".")
        git(root, "commit", "-m", message)
        yield root


def commits() -> Iterator[tuple[Path, int]]:
    """Make each commit in turn. Yields the repository and the exit code that its last commit deserves."""
    with repository("demo", "Count words") as root:
        source = root / "wordtools/count.py"
        for message, old, new, deserved in CHANGES:
            source.write_text(source.read_text().replace(old, new))
            git(root, "commit", "-am", message)
            print(f"\n$ git commit -am '{message}'", flush=True)
            yield root, deserved


def main(perfgate: list[str]) -> int:
    for root, deserved in commits():
        print("$ perfgate check --base HEAD~1", flush=True)
        code = subprocess.run([*perfgate, "check", "--base", "HEAD~1"], cwd=root).returncode
        if code != deserved:
            print(f"Expected exit code {deserved}, not {code}.")
            return 1
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:] or ["perfgate"]))
