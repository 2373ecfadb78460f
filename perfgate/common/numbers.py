"""Numbers as people read them."""


def percent(change: float) -> str:
    return f"{change:+,.0%}" if abs(change) >= 0.9995 else f"{change:+.1%}".replace("-0.0%", "+0.0%")
