"""The predictor that a config names."""

from collections.abc import Callable

from perfgate.common import documents, inputs, quantities
from perfgate.errors import PerfgateError, suggest
from perfgate.model.config import Config
from perfgate.model.predictor import INDICATORS, PAST_HIT_RATE, SAFE, SCORE, Predictor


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
    inputs.check_size(len(data), named, inputs.METADATA_BYTES)
    predictor = documents.decode(data, Predictor, named)
    used = [*predictor.thresholds, *(predictor.forest.features if predictor.forest else ())]
    for name in set(used) - {*INDICATORS, *((SCORE, PAST_HIT_RATE) if predictor.forest else ())}:
        raise PerfgateError(f"{named} needs '{name}', which is no indicator. {suggest(name, INDICATORS)}")
    if not predictor.thresholds:
        raise PerfgateError(f"{named} is damaged. Write it again with `perfgate train`.")
    return predictor
