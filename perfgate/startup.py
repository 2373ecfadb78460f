"""What both programs do first."""

import atexit
import gc


def spare_the_collector() -> None:
    """Imports and syntax trees make many objects and little garbage, and none needs collecting at exit."""
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
