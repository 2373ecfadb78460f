"""Telling real changes from noise: labels, features and the model that ranks events."""
