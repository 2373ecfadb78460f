"""A powercap tree that a process of its own advances every millisecond.

Energy follows from the clock and a log of the load, so a late tick is stale but never wrong.
"""

import atexit
import contextlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

MEMORY = "/dev/shm" if os.path.isdir("/dev/shm") else None
IDLE_WATTS = 10
REAL_RANGE = 262143.32885
# Each zone's name, and its power as a multiple of the load.
INTEL = {
    "intel-rapl:0": ("package-0", 0.8),
    "intel-rapl:0:0": ("core", 0.5),
    "intel-rapl:0:1": ("dram", 0.2),
    "intel-rapl:1": ("psys", 1.6),
    "intel-rapl-mmio:0": ("package-0", 0.8),
}
TWO_SOCKETS = {
    "intel-rapl:0": ("package-0", 0.5),
    "intel-rapl:0:0": ("dram", 0.15),
    "intel-rapl:1": ("package-1", 0.3),
    "intel-rapl:1:0": ("dram", 0.05),
}
AMD = {
    "intel-rapl:0": ("package-0-die-0", 1),
    "intel-rapl:0:0": ("core", 0.1),
    "intel-rapl:1": ("package-0-die-1", 1),
}
ONE_PACKAGE = {"intel-rapl:0": ("package-0", 1)}

LOAD = f"""
import os
import time


def draw(watts, seconds):
    with open(os.environ["SIMULATED_LOAD"], "ab", buffering=0) as log:
        log.write(b"%r %r\\n" % (time.monotonic(), watts))
        time.sleep(seconds)
        log.write(b"%r {IDLE_WATTS}\\n" % time.monotonic())
"""
"""A module for benchmarks, with which they tell the simulated machine what they draw."""


class Machine:
    """The layout of sysfs: nested zones that link back to their parents, and a flat class of links."""

    def __init__(self, folder, zones=ONE_PACKAGE, wraps_at=REAL_RANGE):
        self.folder, self.zones, self.wraps_at = Path(folder), zones, wraps_at
        self.root, self.load = self.folder / "class", self.folder / "load"
        if MEMORY and not self.folder.is_relative_to(MEMORY):
            # On a busy disk, rewriting a file can take far longer than a tick.
            kept = tempfile.mkdtemp(dir=MEMORY)
            atexit.register(shutil.rmtree, kept)
            os.chmod(kept, 0o755)
            self.folder.symlink_to(kept)
        self.root.mkdir(parents=True)
        self.load.write_text(f"{time.monotonic()} {IDLE_WATTS}\n")
        for key, (name, _) in zones.items():
            parts = key.split(":")
            zone = self.folder.joinpath("devices", *(":".join(parts[: n + 1]) for n in range(len(parts))))
            zone.mkdir(parents=True)
            (zone / "name").write_text(f"{name}\n")
            (zone / "energy_uj").write_text("0\n")
            (zone / "max_energy_range_uj").write_text(f"{round(wraps_at * 1e6)}\n")
            (zone / "device").symlink_to(zone.parent)
            (zone / "subsystem").symlink_to(self.root)
            (self.root / key).symlink_to(zone)
        (self.root / "intel-rapl").symlink_to(self.folder / "devices/intel-rapl")
        self.env = {"PERFGATE_POWERCAP": str(self.root), "SIMULATED_LOAD": str(self.load)}

    @contextlib.contextmanager
    def running(self, writing="overwrite", interval=0.001):
        """`writing` is how a file changes: `overwrite`, `truncate` (empty for a moment) or `rename`."""
        shares = {
            str(self.root / key / "energy_uj"): share for key, (_, share) in self.zones.items() if share
        }
        settings = json.dumps([str(self.load), shares, self.wraps_at, writing, interval])
        with subprocess.Popen([sys.executable, "-S", __file__, settings], stdout=subprocess.PIPE) as process:
            try:
                assert process.stdout.readline()
                yield self
            finally:
                process.kill()

    def draw(self, watts):
        with self.load.open("a") as log:
            log.write(f"{time.monotonic()} {watts}\n")

    def joules(self, start, end):
        """The truth, between two readings of the monotonic clock."""
        steps = [tuple(map(float, line.split())) for line in self.load.read_text().splitlines()]
        untils = [when for when, _ in steps[1:]] + [end]
        spans = zip(steps, untils, strict=True)
        return sum(watts * max(min(until, end) - max(when, start), 0) for (when, watts), until in spans)


@contextlib.contextmanager
def simulating(zones, wraps_at=REAL_RANGE, writing="overwrite"):
    """For a script: a running machine, in memory if possible, that this process's environment points at."""
    folder = tempfile.TemporaryDirectory(dir=MEMORY)
    with folder, Machine(folder.name, zones, wraps_at).running(writing) as machine:
        os.environ.update(machine.env)
        yield machine


def advance(load, shares, wraps_at, writing, interval):
    parent, log = os.getppid(), os.open(load, os.O_RDONLY)
    since, watts, settled, joules, unread, is_first = 0.0, 0.0, 0.0, 0.0, b"", True
    descriptors = {path: os.open(path, os.O_WRONLY) for path in shares}
    while os.getppid() == parent:
        *lines, unread = (unread + os.read(log, 1 << 20)).split(b"\n")
        for line in lines:
            when, new_watts = map(float, line.split())
            settled, since, watts = settled + watts * (when - since), when, new_watts
        joules = max(joules, settled + watts * (time.monotonic() - since))
        for path, share in shares.items():
            # Real counters start anywhere. These start just short of their first wrap.
            text = b"%15d\n" % ((wraps_at - 1 + share * joules) % wraps_at * 1e6)
            if writing == "overwrite":
                os.pwrite(descriptors[path], text, 0)
            elif writing == "rename":
                Path(path + "~").write_bytes(text.lstrip())
                os.replace(path + "~", path)
            else:
                Path(path).write_bytes(text.lstrip())
        if is_first:
            print("running", flush=True)
            is_first = False
        time.sleep(interval - time.monotonic() % interval)


if __name__ == "__main__":
    advance(*json.loads(sys.argv[1]))
