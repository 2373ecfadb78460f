"""How long measuring is likely to take."""

from perfgate.model.config import Policy
from perfgate.stats.sequential import LOOKS, PAIRS_TO_CLEAR_TAIL


def usual_seconds(call_seconds: float, policy: Policy) -> float:
    """An estimate of what it takes to find a benchmark unchanged."""
    pair = 2 * max(call_seconds, policy.window)
    return min(pair * (PAIRS_TO_CLEAR_TAIL + LOOKS[0]), max(policy.benchmark_budget, pair * LOOKS[0]))
