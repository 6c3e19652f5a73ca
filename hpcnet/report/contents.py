"""Which sections a report has, and in what order."""

import logging
from collections.abc import Callable

from hpcnet.errors import InputError
from hpcnet.report.blocks import Finding, Section
from hpcnet.report.plots import Plot
from hpcnet.report.sections.accuracy import accuracy
from hpcnet.report.sections.agreement import agreement
from hpcnet.report.sections.curves import curves
from hpcnet.report.sections.drivers import drivers
from hpcnet.report.sections.eqtl import eqtl
from hpcnet.report.sections.explorer import network
from hpcnet.report.sections.hotspots import hotspots
from hpcnet.report.sections.methods import methods
from hpcnet.report.sections.quality import quality
from hpcnet.report.sections.screen import screen
from hpcnet.report.sections.validation import validation
from hpcnet.report.source import Source

log = logging.getLogger("hpcnet")

PARTS = (quality, eqtl, hotspots, curves, screen, network, drivers, agreement, validation, accuracy, methods)
# The answer to the run's own question comes first among the findings.
FINDINGS = ("validation", "screen", "network", "accuracy", "drivers", "eqtl", "hotspots", "agreement")


def sections(run: Source) -> list[Section]:
    """A part that the run has no tables for comes back empty."""
    return [_build(part, run) for part in PARTS]


def _build(part: Callable[[Source], Section], run: Source) -> Section:
    try:
        return part(run)
    except InputError:
        raise
    except Exception as error:  # the reader still gets the other parts
        problem = f"The report lacks its part on {part.__name__} ({type(error).__name__}: {error})."
        log.warning(problem)
        log.debug("Traceback:", exc_info=True)
        return Section("failed", "", [Finding("", problem, caution=True)])


def findings(parts: list[Section]) -> list[tuple[Finding, Section]]:
    order = {name: place for place, name in enumerate(FINDINGS)}
    ranked = sorted(parts, key=lambda section: order.get(section.name, len(order)))
    return [(finding, section) for section in ranked for finding in section.findings]


def plots(parts: list[Section]) -> dict[str, Plot]:
    return {block.name: block for section in parts for block in section.blocks if isinstance(block, Plot)}


def plot_names(run: Source, parts: list[Section]) -> list[str]:
    """The page's plots, and the still picture that stands for its explorer."""
    return [*plots(parts), *(["network"] if len(run.edges) else [])]
