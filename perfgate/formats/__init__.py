"""Reading the result files of benchmark harnesses."""
