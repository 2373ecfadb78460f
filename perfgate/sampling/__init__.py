"""Taking samples until each experiment is decided or the budget is spent.

There is one loop, the scheduler's. It is given its clock, its cores and its sessions, so that a simulation
drives the same code as a check.
"""
