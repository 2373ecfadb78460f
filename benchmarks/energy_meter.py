"""The meter on a simulated powercap tree: its error across wraps, and what it adds to a 200 ms window."""

import gc
import statistics
import threading
import time

from testbed.simulated_rapl import AMD, INTEL, TWO_SOCKETS, simulating

from perfgate.metrics.energy.rapl import USUAL_WINDOW, Rapl
from perfgate.metrics.energy.window import Window
from perfgate.probe.target import Target
from perfgate.probe.timing import Timer

CASES = {
    "Intel with psys and mmio": (INTEL, "overwrite"),
    "two sockets": (TWO_SOCKETS, "rename"),
    "AMD, mirrored dies": (AMD, "truncate"),
}
WRAPS_AT = 8


def errors(machine, seconds, times):
    """Of the total against the truth, under a load that keeps changing; and the wraps in one run."""
    meter, found = Rapl(), []

    def load():
        for watts in (15, 40, 25, 10):
            machine.draw(watts)
            time.sleep(seconds / 4)

    while len(found) < times:
        window = Window(meter, seconds)
        with window.open():
            first, start = meter.mark(), time.monotonic()
            load()
            end, last = time.monotonic(), meter.mark()
            window.add(first, last, end - start)
        truth = machine.joules(start, end)
        found.append(abs(window.joules / truth - 1) if window.is_full() else None)
    package = next(iter(machine.zones.values()))[1]
    return found, truth * package / WRAPS_AT


def accuracy():
    print("| Tree | Files change by | Run | Wraps a run | Median error | Worst | Refused |")
    print("|:--|:--|--:|--:|--:|--:|--:|")
    for name, (zones, writing) in CASES.items():
        with simulating(zones, WRAPS_AT, writing) as machine:
            for seconds, times in ((USUAL_WINDOW, 10), (1.5, 2)):
                found, wraps = errors(machine, seconds, times)
                read = [each for each in found if each is not None]
                print(
                    f"| {name} | {writing} | {seconds:g} s | {wraps:.1f} | {statistics.median(read):.2%} "
                    f"| {max(read):.2%} | {times - len(read)} of {times} |",
                    flush=True,
                )


def overhead(times=500):
    """All that metering does around a batch, the polling thread included, beside the same batch bare."""
    with simulating(INTEL):
        meter, timer = Rapl(), Timer(Target(threading.get_ident))
        gc.freeze()  # As the gate does, or each batch's collection would drown the difference.

        def metered():
            with Window(meter, USUAL_WINDOW).open() as window:
                reading = timer.batch(1, meter.counters)
                window.add(*reading["marks"], reading["elapsed"])

        def seconds(action):
            start = time.perf_counter()
            action()
            return time.perf_counter() - start

        added = [seconds(metered) - seconds(lambda: timer.batch(1)) for _ in range(times)]
    for name, value in (("median", statistics.median(added)), ("mean", statistics.fmean(added))):
        print(
            f"Metering adds a {name} of {value * 1e6:.0f} µs, {value / USUAL_WINDOW:.2%} of a 200 ms window."
        )


if __name__ == "__main__":
    accuracy()
    overhead()
