"""What a section of the report is made of, beside plots."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import pandas as pd

from hpcnet.report.plots import Plot

MOST_ROWS = 20_000  # of a listing; the run's files hold the rest


@dataclass(frozen=True)
class Finding:
    headline: str
    detail: str = ""
    caution: bool = False


@dataclass(frozen=True)
class Facts:
    title: str
    rows: dict[str, str]


@dataclass(frozen=True)
class Prose:
    title: str
    paragraphs: Sequence[str]


@dataclass(frozen=True)
class Listing:
    """A table to filter, sort and page through. A click on a gene in the column `link` explores it."""

    title: str
    table: pd.DataFrame
    caption: str = ""
    link: str = ""


@dataclass(frozen=True)
class Explorer:
    """The edges' `source` and `target`, and `focus`, are rows of `nodes`."""

    nodes: pd.DataFrame
    edges: pd.DataFrame
    focus: int
    threshold: float
    directed: bool
    score_name: str
    meanings: dict[str, tuple[str, str]]  # of the edges' columns: a label, and a line that explains it
    caption: str


Block = Plot | Facts | Prose | Listing | Explorer


@dataclass
class Section:
    name: str
    title: str
    findings: list[Finding] = field(default_factory=list)
    blocks: list[Block] = field(default_factory=list)
