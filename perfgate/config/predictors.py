"""The predictor that a config names."""

from collections.abc import Callable

from perfgate.config import quantities
from perfgate.errors import PerfgateError, suggest
from perfgate.model import documents
from perfgate.model.config import Config
from perfgate.model.predictor import INDICATORS, PAST_HIT_RATE, SAFE, SCORE, Forest, Predictor


def load(config: Config, read: Callable[[str], bytes | None]) -> Predictor:
    """`read` gives a file from the same place as the config, so a change cannot swap the model."""
    named = config.predictor
    if isinstance(named, dict):
        limits = {
            key: quantities.fraction(each) if isinstance(each, str) else each for key, each in named.items()
        }
        return Predictor(version=1, thresholds=limits)
    if named == "safe":
        return SAFE
    data = read(named)
    if data is None:
        raise PerfgateError(f"'predictor' names {named}, which is not there. Commit it, or use \"safe\".")
    predictor = documents.decode(data, Predictor, named)
    used = [*predictor.thresholds, *(predictor.forest.features if predictor.forest else ())]
    for name in set(used) - {*INDICATORS, *((SCORE, PAST_HIT_RATE) if predictor.forest else ())}:
        raise PerfgateError(f"{named} needs '{name}', which is no indicator. {suggest(name, INDICATORS)}")
    if not predictor.thresholds or (predictor.forest and not _is_sound(predictor.forest)):
        raise PerfgateError(f"{named} is damaged. Write it again with `perfgate train`.")
    return predictor


def _is_sound(forest: Forest) -> bool:
    """Every walk ends at a leaf."""
    return bool(forest.trees) and all(
        nodes
        and all(
            feature < 0
            or (feature < len(forest.features) and index < min(low, high) <= max(low, high) < len(nodes))
            for index, (feature, _, low, high) in enumerate(nodes)
        )
        for nodes in forest.trees
    )
