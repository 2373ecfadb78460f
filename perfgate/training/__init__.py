"""`replay` and `train`: testing predictors on a project's history, and fitting them to labelled rows."""
