def without_repeats(orders):
    """Each order number once, in the order of first arrival."""
    seen, kept = set(), []
    for order in orders:
        if order not in seen:
            seen.add(order)
            kept.append(order)
    return kept
