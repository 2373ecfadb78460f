"""The GitHub Action: events in, and a verdict out."""
