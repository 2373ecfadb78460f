"""`perfgate bisect`: the commit in a range that made a benchmark change."""
