"""Small helpers that every layer uses: text, units, files within limits, and progress."""
