"""The stages: plan, run and report."""
