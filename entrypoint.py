"""Starts the action wherever the runner's variables are set.

With `--install GROUP...`, it only installs those groups of dependencies. With `--on-demand`, it installs each
when it is needed. Both are for an environment that is perfgate's own.
"""

import os
import sys
from pathlib import Path

if __name__ == "__main__":
    # Run with -I, so that the pull request's files cannot be imported. That also leaves this folder out.
    sys.path.insert(0, str(Path(__file__).resolve().parent))
    from perfgate import startup
    from perfgate.ci import dependencies

    startup.spare_the_collector()
    try:
        if sys.argv[1:2] == ["--install"]:
            dependencies.Installer().install(*sys.argv[2:])
            sys.exit(0)
        if sys.argv[1:] == ["--on-demand"]:
            uses_api = (
                os.environ.get("GITHUB_EVENT_NAME") == "pull_request"
                and os.environ.get("INPUT_MODE") != "run"
            )
            dependencies.install_on_demand("core", *(["github"] if uses_api else []))
        from perfgate.ci.github.action import main
    except dependencies.InstallFailed as failure:
        print("::error title=perfgate::" + " ".join(str(failure).replace("%", "%25").split()))
        with open(os.environ.get("GITHUB_OUTPUT", os.devnull), "a") as outputs:
            outputs.write("run=true\nverdict=error\n")
        sys.exit(2)
    sys.exit(main())
