"""Starts the server. It does not count on sitecustomize, which a wrapper script may switch off."""

import os
import sys

if __name__ == "__main__":
    folder = os.path.dirname(os.path.abspath(__file__))
    sys.path[:] = [entry for entry in sys.path if os.path.realpath(entry) != os.path.realpath(folder)]
    package = sys.modules.setdefault("_perfgate_probe", type(sys)("_perfgate_probe"))
    package.__path__ = [os.path.dirname(folder)]
    __import__("_perfgate_probe.server").server.main(int(sys.argv.pop()))
