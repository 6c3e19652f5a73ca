"""The largest inputs that hpcnet takes. Anything larger is refused as soon as it is seen."""

from hpcnet.errors import InputError

MAX_LINE_CHARACTERS = 2**27
MAX_WORKBOOK_BYTES = 2**30
LIMITS = {"samples": 100_000, "genes": 1_000_000, "markers": 20_000_000, "rows": 20_000_000}


def check_limit(name: str, kind: str, count: int) -> None:
    if count > LIMITS[kind]:
        raise InputError(
            f"{name} has more than the limit of {LIMITS[kind]:,} {kind}. Filter or split it, for example by "
            "chromosome, and check that its rows and columns are what you expect."
        )
