"""Numbers and lists in sentences."""

from collections.abc import Iterable

DESIGNS = {
    "f2": "F2 intercross",
    "backcross": "backcross",
    "haploid": "haploid cross",
    "riself": "inbred lines from selfing",
    "risib": "inbred lines from sib mating",
    "population": "population",
}


def count(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def series(items: Iterable[str]) -> str:
    """a, b and c"""
    *most, last = list(items) or [""]
    return f"{', '.join(most)} and {last}" if most else last


def percent(share: float) -> str:
    """Rounding never claims all or none."""
    if 0 < share < 0.01 or 0.99 < share < 1:
        return f"{min(max(share, 0.001), 0.999):.1%}"
    return f"{share:.0%}"


def short(text: str, length: int = 22) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"
