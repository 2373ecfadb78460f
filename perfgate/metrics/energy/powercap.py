"""Finds the RAPL zones in a powercap tree."""

import contextlib
import re
from pathlib import Path

from perfgate.metrics.energy.zones import DOMAINS, GUIDE, Found, Unavailable, Zone, attribute, totalled
from perfgate.probe.counters import Counter

VARIABLE = "PERFGATE_POWERCAP"
ROOT = Path("/sys/class/powercap")
_FOLDER = re.compile(r"[a-z]+-rapl(-mmio)?(:[0-9a-f]+)*")
_DEPTH = 3
"""A control type, its zones and their subzones."""
MOST_ZONES = 4096


def find(root: Path) -> Found | None:
    """The readable zones, or None if there is no zone at all."""
    folders = _zone_folders(root)
    names = {key: attribute(folder / "name") for key, folder in folders.items()}
    zones: dict[str, Zone] = {}
    troubles: dict[str, Unavailable] = {}
    # An mmio zone repeats the one of the same name, so it serves only where that cannot be read.
    for key in sorted(folders, key=lambda key: ("mmio" in key, key)):
        name = "/".join(filter(None, (names.get(key.rpartition(":")[0]), names[key] or key)))
        domain = names[key].partition("-")[0]
        if name not in zones and (domain in DOMAINS or not domain):
            try:
                zones[name] = _zone(name, domain, folders[key])
                troubles.pop(name, None)
            except Unavailable as trouble:
                troubles.setdefault(name, trouble)
    if not zones and not troubles:
        return None
    has_total = totalled(zone.domain for zone in zones.values())
    for name, cause in troubles.items():
        # Without one socket, work that moved there would look like a saving.
        if not has_total or re.fullmatch(r"package[^/]*", name):
            raise cause
    if not has_total:
        return None
    remarks = [f"{name} is left out: {cause.reason}" for name, cause in troubles.items()]
    return Found("powercap", list(zones.values()), remarks)


def _zone_folders(root: Path) -> dict[str, Path]:
    """By name. The class lists them flat and the device tree nested; other links lead in circles."""
    found: dict[str, Path] = {}
    level = [root]
    for _ in range(_DEPTH):
        children: dict[str, Path] = {}
        for parent in level:
            with contextlib.suppress(OSError):
                children |= {each.name: each for each in parent.iterdir() if _FOLDER.fullmatch(each.name)}
        level = [folder for name, folder in children.items() if name not in found]
        found = children | found
        if len(found) > MOST_ZONES:
            raise Unavailable(
                "unreadable", f"{root} has over {MOST_ZONES:,} zones", f"Point {VARIABLE} at one tree."
            )
    return {name: folder for name, folder in found.items() if ":" in name}


def _zone(name: str, domain: str, folder: Path) -> Zone:
    path = folder / "energy_uj"
    counter = Counter(str(path))
    check = f"Check the kernel log, or what {VARIABLE} points at."
    try:
        counter.read()
    except PermissionError:
        raise Unavailable(
            "root-only",
            f"permission to read {path} is denied, as RAPL counters are root-only by default",
            f"Until the next boot, `sudo chmod a+r {ROOT}/*/energy_uj` opens them; {GUIDE} has a udev rule.",
        ) from None
    except (OSError, ValueError) as error:
        if any(each.is_symlink() and not each.exists() for each in (folder, path)):
            raise Unavailable(
                "masked",
                f"the RAPL counters are masked, as in a container: {path} leads nowhere",
                "Start the container with `-v /sys/devices/virtual/powercap:/powercap:ro "
                f"-e {VARIABLE}=/powercap`, or measure on the host.",
            ) from None
        cause = getattr(error, "strerror", None) or error
        raise Unavailable("unreadable", f"{path} cannot be read ({cause})", check) from None
    if not domain:
        raise Unavailable("unreadable", f"{folder / 'name'} does not say what the zone is", check)
    limit = attribute(folder / "max_energy_range_uj")
    return Zone(name, domain, counter, 1e-6, int(limit) if re.fullmatch(r"[1-9][0-9]{0,19}", limit) else 0)
