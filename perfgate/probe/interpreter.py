"""Prints what perfgate needs to know of the Python that runs this source."""

import sys

sys.path[:] = [entry for entry in sys.path if entry]  # The project's files must not shadow json.

import json  # noqa: E402
import os  # noqa: E402

if __name__ == "__main__":
    folders = [entry for entry in sys.path if os.path.isdir(entry)]
    packages = [
        name
        for folder in folders
        if os.path.basename(folder) in ("site-packages", "dist-packages")
        for name in os.listdir(folder)
        if name.endswith((".dist-info", ".egg-info"))
    ]
    # setuptools serves some editable installs by an import hook instead of a path entry.
    hooks = [module for name, module in sys.modules.items() if name.startswith("__editable__")]
    mapped = [os.path.dirname(path) for hook in hooks for path in getattr(hook, "MAPPING", {}).values()]
    facts = {
        "executable": sys.executable,
        "implementation": sys.implementation.name,
        "version": list(sys.version_info[:3]),
        "flags": getattr(sys, "abiflags", ""),
        "machine": os.uname()[4],
        "search_path": folders + mapped,
        "packages": sorted(packages),
    }
    print("\n" + json.dumps(facts))
