"""What is measured of a benchmark, and how each metric is judged."""
