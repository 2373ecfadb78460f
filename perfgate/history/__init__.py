"""From a history of measurements to a short list of real changes.

Observations come from the gate's `records` or from other tools' `files`. `ordering` ranks their commits,
`tracks` makes a series of each benchmark and metric, and `change_points` or `chain` finds its steps.
`events` groups the steps that share a range of commits. `analysis` runs these in turn, and its `History` is
what `triage`, `bisection` and `dashboard` start from.
"""
