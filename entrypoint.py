"""Starts the action wherever the runner's variables are set."""

import sys
from pathlib import Path

if __name__ == "__main__":
    # Run with -I, so that the pull request's files cannot be imported. That also leaves this folder out.
    sys.path.insert(0, str(Path(__file__).resolve().parent))
    from perfgate import startup

    startup.spare_the_collector()
    from perfgate.ci.github.action import main

    sys.exit(main())
