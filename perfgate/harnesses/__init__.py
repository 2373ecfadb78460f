"""The kinds of benchmark suite that perfgate can list and run."""
