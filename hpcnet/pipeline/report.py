"""`hpcnet.report` and `hpcnet.export`, and what a result draws and exports with."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from hpcnet.errors import InputError
from hpcnet.files import replacing
from hpcnet.pipeline.edge_files import read_edges
from hpcnet.pipeline.folder import REPORT
from hpcnet.pipeline.result import Result, open_run
from hpcnet.report import contents
from hpcnet.report.background import GENES, SUMMARY, TRUTH, gene_annotation, study_summary
from hpcnet.report.graph import WRITERS
from hpcnet.report.page import write_page
from hpcnet.report.sections.curves import curve_plot
from hpcnet.report.source import Source
from hpcnet.study.store import Study, open_study
from hpcnet.study.tables import Source as Table

if TYPE_CHECKING:
    from hpcnet.pipeline.run import Run

Location = str | os.PathLike[str]
FORMATS = ("pdf", "svg", "png")


def report(
    run: Location | Result,
    *,
    out: Location | None = None,
    truth: Table | None = None,
    figures: Location | None = None,
    format: str = "pdf",
) -> Path:
    """Write the report of a finished run again, as report.html in its folder or as `out`. Returns its path.

    `truth` is a table of source and target to score the network against; a simulated study brings its own.
    `figures` is a folder that also gets each plot as a file, in the `format` pdf, svg or png.
    """
    result = open_run(run)
    if out is None and result.folder is None:
        raise InputError("This run has no folder. Name the page, as in out='report.html'.")
    path = result.folder / REPORT if out is None and result.folder else Path(out or "")
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"The report cannot be written to {path}. Give a file name that ends in .html.")
    if format not in FORMATS:
        raise InputError(f"--format is {format!r}. Choose from: {', '.join(FORMATS)}.")
    source = read_run(result)
    if truth is not None:
        if result.record["command"] == "scan":
            raise InputError("--truth scores a network, and this run is a scan. Leave it out.")
        source.truth = read_edges(truth, known=set(source.edges["source"]) | set(source.edges["target"]))
    write_page(source, path)
    if figures is not None:
        Path(figures).mkdir(parents=True, exist_ok=True)
        for name, figure in draw_all(source).items():
            with replacing(Path(figures) / f"{name}.{format}") as partial:
                figure.savefig(partial, format=format, dpi=300)
    return path


def export(run: Location | Result, file: Location, *, threshold: float | None = None) -> Path:
    """Write a run's network as GraphML or SIF, by the ending of `file`.

    The edges are the consensus, or else all that score `threshold` or more.
    """
    path = Path(file)
    if path.suffix.lower() not in WRITERS:
        raise InputError(f"The format of {path} is not known. End its name with {' or '.join(WRITERS)}.")
    WRITERS[path.suffix.lower()](read_run(open_run(run)), path, threshold)
    return path


def keep_background(run: Run) -> None:
    """Add to a run what its report reads from the study, which may be far away when it is drawn again."""
    if len(genes := gene_annotation(run.study)):
        run.write(GENES, genes)
    if len(truth := _simulated_truth(run.study, run.record["command"])):
        run.write(TRUTH, truth)
    run.note(**{SUMMARY: study_summary(run.study)})


def read_run(result: Result) -> Source:
    if SUMMARY in result.record:
        return Source(result)
    study = result.study or open_study(result.record["study"])
    if study.fingerprint != result.record["fingerprints"]["study"]:
        raise InputError(
            f"{study.path} has changed since this run. Run `hpcnet {result.record['command']}` again."
        )
    source = Source(result, study)
    source.truth = _simulated_truth(study, source.command)
    return source


def _simulated_truth(study: Study, command: str) -> pd.DataFrame:
    """`hpcnet simulate` leaves the true edges beside its study."""
    path = study.path.with_name("true_edges.tsv")
    if command in ("network", "sem") and study.path.name == "study.zarr" and path.is_file():
        return read_edges(path, known=study.genes.index)
    return pd.DataFrame()


def draw(source: Source, name: str, figure: Any = None, **choices: Any) -> Any:
    from hpcnet.report.for_matplotlib import to_matplotlib

    if name == "network" and len(source.edges):
        from hpcnet.report.neighbourhood import draw_neighbourhood

        return draw_neighbourhood(source, figure, **choices)
    if name == "lod_curves" and choices and len(source.table("curves")):
        return to_matplotlib(curve_plot(source, **choices), figure)
    parts = contents.sections(source)
    if name not in (names := contents.plot_names(source, parts)):
        raise InputError(f"This run has no plot {name!r}. Choose from: {', '.join(names) or 'none'}.")
    if choices:
        raise InputError(f"The plot {name!r} takes no {', '.join(choices)}.")
    return to_matplotlib(contents.plots(parts)[name], figure)


def draw_all(source: Source) -> dict[str, Any]:
    from hpcnet.report.for_matplotlib import to_matplotlib

    figures = {name: to_matplotlib(plot) for name, plot in contents.plots(contents.sections(source)).items()}
    return figures | ({"network": draw(source, "network")} if len(source.edges) else {})
