"""The three stages of a check: plan, run and report."""
