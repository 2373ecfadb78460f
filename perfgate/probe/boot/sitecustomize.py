"""On PYTHONPATH for benchmarks, so that every Python that they start can be seeded and traced."""

import os
import sys


def _load_probe(folder: str) -> None:
    package = type(sys)("_perfgate_probe")
    package.__path__ = [os.path.dirname(folder)]
    sys.modules[package.__name__] = package


def _hand_over(folder: str) -> None:
    """Run the sitecustomize that this one hides."""
    own = sys.modules.pop(__name__)
    sys.path[:] = [entry for entry in sys.path if entry != folder]
    try:
        __import__(__name__)
    except ImportError as error:
        if error.name != __name__:
            raise
        sys.modules[__name__] = own


if __name__ == "sitecustomize" and sys.version_info[:2] >= (3, 9):
    _load_probe(os.path.dirname(__file__))
    if "PERFGATE_LISTINGS" in os.environ:
        __import__("_perfgate_probe.listings").listings.log_to(os.environ["PERFGATE_LISTINGS"])
    if "PERFGATE_HIDDEN" in os.environ:
        __import__("_perfgate_probe.hiding").hiding.hide(set(os.environ["PERFGATE_HIDDEN"].split(os.pathsep)))
    if "PERFGATE_SEED" in os.environ:
        # Popped, or every child of the benchmark would draw the same numbers.
        __import__("_perfgate_probe.seeding").seeding.seed_on_import(int(os.environ.pop("PERFGATE_SEED")))
    if "PERFGATE_BUILD_IMPORTS" in os.environ:
        __import__("_perfgate_probe.build_imports").build_imports.log_to(os.environ["PERFGATE_BUILD_IMPORTS"])
    if "PERFGATE_SAMPLES" in os.environ or "PERFGATE_CALLS" in os.environ:
        __import__("_perfgate_probe.line_sampler").line_sampler.observe_this_process()
    if "PERFGATE_TRACE" in os.environ:
        __import__("_perfgate_probe.recorder").recorder.record_this_process()
    _hand_over(os.path.dirname(__file__))
