"""Where the project's code runs: checkouts, builds, environments and processes."""
