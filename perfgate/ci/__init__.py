"""The gate as a job: on a laptop, or in a CI system.

`job.py` holds the one flow and its policy. A provider (`provider.py`) says which revisions to compare,
whether the run is trusted and what was accepted, and publishes the verdict.
"""
