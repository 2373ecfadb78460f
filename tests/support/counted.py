"""Reading the outcome of the `counted` project, whose benchmark reports a number."""

COST = "s/b.track_cost"
LIB = "def cost():\n    return {}\n"


def values(answer):
    value = answer.rows[COST]["metrics"]["value"]
    return value["base"], value["head"]
