"""Fitting predictors to labelled rows."""
