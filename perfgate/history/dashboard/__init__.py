"""`perfgate dashboard`: a static site of the history."""
