"""From a history of measurements to a short list of real changes."""
