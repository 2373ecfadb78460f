"""The gate as a job: on a laptop, or in a CI system."""
