"""A predictor as data, and its evaluation."""

from collections.abc import Mapping

from msgspec import Struct

PAPER_INDICATORS = (
    *("del_func", "new_func", "reached_del_func", "top_chg_by_call", "top_chg_by_call_10", "top_chg_by_work"),
    *("top_chg_len", "top_reached_chg_len"),
)
INDICATORS = (
    *PAPER_INDICATORS,
    *(
        "flux",
        "reached_flux",
        "complexity_chg",
        "reached_complexity_chg",
        "coupling_chg",
        "reached_coupling_chg",
    ),
    "touched",
)
STATIC_INDICATORS = ("del_func", "new_func", "top_chg_len", "flux", "complexity_chg", "coupling_chg")
"""Those that need no profile."""
PAST_HIT_RATE = "past_hit_rate"
SCORE = "score"
LARGEST_FEATURE = 1e30
"""Trees are fitted in single precision."""

Node = tuple[int, float, int, int]
"""A feature's index, a cut, and the nodes for at most and above it. A leaf has index -1, and its score."""


class Forest(Struct, kw_only=True):
    features: list[str]
    trees: list[list[Node]]
    hit_rates: dict[str, float]
    """Each benchmark's share of hits in the training rows."""
    usual_hit_rate: float

    def __post_init__(self) -> None:
        """Every walk must end at a leaf, whichever file the forest came from."""
        is_sound = all(
            feature < 0
            or (feature < len(self.features) and index < min(low, high) <= max(low, high) < len(nodes))
            for nodes in self.trees
            for index, (feature, _, low, high) in enumerate(nodes)
        )
        if not (is_sound and self.trees and all(self.trees)):
            raise ValueError("its trees are damaged")

    def score(self, benchmark: str, indicators: Mapping[str, float | None]) -> float:
        known = {**indicators, PAST_HIT_RATE: self.hit_rates.get(benchmark, self.usual_hit_rate)}
        values = [known.get(name) or 0 for name in self.features]
        total = 0.0
        for nodes in self.trees:
            feature, value, low, high = nodes[0]
            while feature >= 0:
                feature, value, low, high = nodes[low if values[feature] <= value else high]
            total += value
        return total / len(self.trees)


class Predictor(Struct, kw_only=True, omit_defaults=True):
    """Run when any indicator is at or above its threshold. A forest adds the indicator `score`."""

    version: int
    thresholds: dict[str, float]
    forest: Forest | None = None
    hit_rate: float | None = None
    """As cross-validated in training."""

    def reached(self, indicators: Mapping[str, float | None]) -> list[str]:
        return [name for name, limit in self.thresholds.items() if (indicators.get(name) or 0) >= limit]


SAFE = Predictor(version=1, thresholds={"touched": 1})
