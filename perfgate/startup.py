"""What both programs do first."""

import atexit
import gc
import importlib
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager


def spare_the_collector() -> None:
    """Imports and syntax trees make many objects and little garbage, and none needs collecting at exit."""
    gc.set_threshold(500_000)
    atexit.register(_keep_everything)
    if sys.platform != "win32":
        import resource

        # At a file-size limit Python cuts a .pyc file short, and can never import that module again.
        sys.dont_write_bytecode |= 0 <= resource.getrlimit(resource.RLIMIT_FSIZE)[0] < 1 << 20


def _keep_everything() -> None:
    """The system takes the memory back much faster than Python frees each object."""
    objects = gc.get_objects()
    objects.append(objects)
    gc.freeze()


@contextmanager
def importing_meanwhile(module: str) -> Iterator[None]:
    """Import a module while the block waits for other processes."""
    thread = threading.Thread(target=importlib.import_module, args=(module,))
    thread.start()
    try:
        yield
    finally:
        thread.join()
