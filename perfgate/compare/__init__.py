"""`perfgate compare`: a verdict on two sets of result files."""
