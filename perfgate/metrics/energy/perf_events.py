"""Finds RAPL among perf's events, which some machines open while powercap stays closed."""

from pathlib import Path

from perfgate.metrics.energy.zones import Found, Unavailable, Zone, attribute, is_x86_linux, totalled
from perfgate.probe.counters import Counter

ROOT = Path("/sys/bus/event_source/devices/power")
_DOMAIN_OF = {"pkg": "package", "cores": "core", "gpu": "uncore", "ram": "dram", "psys": "psys"}


def find(root: Path) -> Found | None:
    """A zone for each event on each socket, or None if there are no such events."""
    events = {domain: root / f"events/energy-{name}" for name, domain in _DOMAIN_OF.items()}
    events = {domain: path for domain, path in events.items() if attribute(path)}
    if not totalled(events) or not is_x86_linux():
        return None
    zones: list[Zone] = []
    try:
        kind, cpus = int(attribute(root / "type")), _cpus(attribute(root / "cpumask"))
        for domain, path in events.items():
            config = int(attribute(path).removeprefix("event="), 16)
            scale = float(attribute(path.with_suffix(".scale")))
            # psys is the whole machine's, whichever socket is asked.
            for socket, cpu in enumerate(cpus[:1] if domain == "psys" else cpus):
                name = {"psys": "psys", "package": f"package-{socket}"}.get(domain)
                counter = Counter([kind, config, cpu])
                zones.append(Zone(name or f"package-{socket}/{domain}", domain, counter, scale, None))
                counter.read()
    except (OSError, ValueError) as error:
        for zone in zones:
            zone.counter.close()
        if isinstance(error, PermissionError):
            raise Unavailable(
                "root-only",
                "permission to open perf's power events is denied",
                "`sudo sysctl kernel.perf_event_paranoid=0` opens them.",
            ) from None
        raise Unavailable(
            "unreadable", f"perf's power events cannot be opened ({error})", "Check the kernel log."
        ) from None
    return Found("perf", zones, [])


def _cpus(mask: str) -> list[int]:
    spans = [part.split("-") for part in mask.split(",")]
    return [cpu for span in spans for cpu in range(int(span[0]), int(span[-1]) + 1)]
