"""The report as one HTML file, and its findings for a notebook."""

import functools
import json
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd
from markupsafe import Markup

from hpcnet.files import replacing
from hpcnet.report import contents
from hpcnet.report.blocks import MOST_ROWS, Block, Explorer, Listing
from hpcnet.report.columns import encode_table
from hpcnet.report.for_plotly import to_plotly
from hpcnet.report.plots import WIDE, Plot
from hpcnet.report.source import Source
from hpcnet.report.words import DESIGNS, count

ASSETS = Path(__file__).with_name("assets")
SCRIPTS = ("common.js", "listing.js", "layout.js", "drawing.js", "explorer.js", "page.js")
TITLES = {
    "scan": "eQTL scan",
    "network": "Gene network",
    "sem": "Gene network with feedback",
    "phenotype": "Phenotype network",
}
PLOTLY_HERE = "<!-- plotly.js -->"  # users' text cannot spell this, as its < is always escaped


def write_page(run: Source, path: Path) -> None:
    parts = contents.sections(run)
    shown = [section for section in parts if section.blocks]
    # A block's element and its data share a key.
    data = {
        f"{section.name}-{number}": payload
        for section in shown
        for number, block in enumerate(section.blocks)
        if (payload := _payload(block))
    }
    page = _template("page.html").render(
        **_heading(run),
        findings=contents.findings(parts),
        sections=shown,
        wide=WIDE,
        data=data,
        data_json=Markup(json.dumps(data, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c")),
        style=Markup((ASSETS / "page.css").read_text("utf-8")),
        script=Markup("\n".join((ASSETS / name).read_text("utf-8") for name in SCRIPTS)),
        plotly=Markup(PLOTLY_HERE),
    )
    before, after = page.encode(errors="replace").split(PLOTLY_HERE.encode())
    with replacing(path) as partial, partial.open("wb") as file:
        file.writelines([before, _plotly_script().read_bytes(), after])


def notebook_view(run: Source) -> str:
    """The findings and the head of the main table, without scripts, so that a notebook stays small."""
    parts = contents.sections(run)
    main = {"scan": "eqtl", "phenotype": "signature"}.get(run.command, "consensus")
    table: pd.DataFrame = run.table(main)
    return _template("notebook.html").render(
        **_heading(run),
        findings=contents.findings(parts),
        table=Markup(table.head(5).to_html(index=False, na_rep="", float_format="{:.3g}".format, border=0)),
        table_name=f"{main}: {count(len(table), 'row')}",
        plots=contents.plot_names(run, parts),
    )


def _heading(run: Source) -> dict[str, Any]:
    facts = [count(run.record["samples"], "sample"), *run.sizes]
    if run.study["sizes"].get("markers"):
        facts.insert(0, DESIGNS[run.study["design"]])
    if run.command != "scan":
        facts.append(f"{run.method} method")
    study = Path(run.record["study"])
    name = study.parent.name if study.name == "study.zarr" else study.name.removesuffix(".zarr")
    return {
        "title": f"{TITLES[run.command]}: {name}",
        "facts": facts,
        "version": run.record["versions"]["hpcnet"],
        "date": run.record["finished"][:10],
    }


def _payload(block: Block) -> dict[str, Any] | None:
    match block:
        case Plot():
            return {"kind": "plot", "name": block.name, **to_plotly(block)}
        case Listing():
            return {
                "kind": "listing",
                "columns": encode_table(block.table.head(MOST_ROWS)),
                "link": block.link,
            }
        case Explorer():
            tables = {"nodes": encode_table(block.nodes), "edges": encode_table(block.edges)}
            return {"kind": "explorer", **vars(block), **tables}
    return None


@functools.cache
def _template(name: str) -> jinja2.Template:
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    return environment.from_string((ASSETS / name).read_text("utf-8"))


def _plotly_script() -> Path:
    """Found without importing Plotly."""
    spec = find_spec("plotly")
    if spec is None or spec.origin is None:
        raise ModuleNotFoundError("plotly is not installed")
    return Path(spec.origin).parent / "package_data" / "plotly.min.js"
