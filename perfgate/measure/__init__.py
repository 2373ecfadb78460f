"""Running project code: checkouts, environments, harnesses and the schedule of pairs."""
