"""Every stage struck at random points: by signals, by a dying git, and by a full disk.

Usage: python benchmarks/kills.py [TRIALS [SEED]]. After each trial the store must be whole, nothing may read
as passed, and the next check must catch the regression. Under `unshare -rm`, with --mount as the last
argument, the disk is a tiny tmpfs of that namespace.
"""

import contextlib
import os
import random
import shutil
import subprocess
import sys
import tempfile
import traceback
from collections import Counter
from pathlib import Path

from testbed.fake_github import FakeGitHub
from testbed.faults import FILES, Scene, random_fault, strike_action
from testbed.hosting import Hosted
from testbed.projects import costing

STAGES = ("profile", "plan", "run", "report", "check", "check", "action")


def on_action(folder, fault):
    with contextlib.closing(FakeGitHub()) as github:
        hosted = Hosted(folder, github, FILES)
        return strike_action(hosted, hosted.push(costing(20)), fault)


def on_small_disk(first, folder, stage, generator):
    """The project, its outputs and TMPDIR share a disk that has a few pages left."""
    folder.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=32m", "tmpfs", folder], check=True)
    try:
        scene = first.copy(folder / "scene")
        if stage == "report":
            scene.project.run(*scene.command("run"))
        room = generator.randrange(2 if stage in ("plan", "report") else 70) * 4096
        (folder / "ballast").write_bytes(bytes(shutil.disk_usage(folder).free - room))
        done = scene.project.run(*scene.command(stage), env={"TMPDIR": str(folder)} if room % 3 else {})
        (folder / "ballast").unlink()
        scene.inspect(stage, done)
        return done.returncode
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


def campaign(folder, trials, seed, mounts):
    first, ends, broken = Scene(folder / "first").build(), Counter(), 0
    for number in range(trials):
        generator = random.Random(f"{seed} {number}")
        stage = generator.choice(STAGES[:-1] if mounts else STAGES)
        fault, place = random_fault(generator, stage), folder / str(number)
        try:
            if mounts:
                end = on_small_disk(first, place, stage, generator)
            else:
                end = on_action(place, fault) if stage == "action" else first.copy(place).strike(stage, fault)
            assert not list((folder / "tmp").glob("perfgate-run-*/side*"))
        except Exception:
            broken, end = broken + 1, "BROKEN"
            print(f"Trial {number}, {stage}, {fault}:\n{traceback.format_exc(-2)[-1500:]}", flush=True)
        ends[stage, "full disk" if mounts else fault.what, "not reached" if end is None else end] += 1
        shutil.rmtree(place)
    for (stage, what, end), count in sorted(ends.items(), key=str):
        print(f"{count:4} {stage:8} {what:10} exit {end}")
    hit = sum(count for (_, _, end), count in ends.items() if end != "not reached")
    print(f"{broken} of {hit} faults broke a promise (target: 0)")
    return broken


if __name__ == "__main__":
    numbers = [int(word) for word in sys.argv[1:] if word != "--mount"]
    with tempfile.TemporaryDirectory() as name:
        Path(name, "gitconfig").write_text("[user]\nname = test\nemail = test@example.invalid\n")
        Path(name, "tmp").mkdir()
        os.environ |= {
            "GIT_CONFIG_GLOBAL": f"{name}/gitconfig",
            "TMPDIR": f"{name}/tmp",
            "VIRTUAL_ENV": sys.prefix,
        }
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        sys.exit(bool(campaign(Path(name), *numbers, *(40, 0)[len(numbers) :], "--mount" in sys.argv)))
