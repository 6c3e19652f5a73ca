"""Tables on standard output."""

from typing import Any

import click


def print_table(table: Any) -> None:
    """Tab-separated like the files of a run, so that it can be redirected into one."""
    click.echo(table.to_csv(sep="\t", index=False, float_format="%.4g"), nl=False)
