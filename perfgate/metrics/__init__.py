"""What is measured of a benchmark, and how each metric is judged.

Only a metric's own module knows it by name. All else asks the Metric that this table gives.
"""

from perfgate.metrics.cpu import Cpu
from perfgate.metrics.energy import Energy
from perfgate.metrics.instructions import Instructions
from perfgate.metrics.memory import PeakMemory
from perfgate.metrics.metric import Metric
from perfgate.metrics.time import Time

PRIMARY, TRACKED_VALUE = Time("time"), Metric("value")
"""What a benchmark's name alone stands for: its time or, if it only returns a number, that."""
METRICS = {
    metric.name: metric
    for metric in (
        PRIMARY,
        Cpu("cpu"),
        PeakMemory("memory"),
        TRACKED_VALUE,
        Instructions("instructions", ""),
        Energy("energy"),
    )
}
"""Those that perfgate measures itself."""
REPORTED = {metric.name: metric for metric in (Metric("B/op", "B"), Metric("allocs/op", ""))}
"""Those of harnesses whose unit perfgate knows. A harness may bring any other."""


def metric_named(name: str) -> Metric:
    return METRICS.get(name) or REPORTED.get(name) or Metric(name)
