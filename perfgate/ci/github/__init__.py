"""The GitHub Action: its provider, its entry point, and the workflow that `init` writes."""
