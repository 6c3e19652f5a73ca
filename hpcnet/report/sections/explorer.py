"""The network: what it amounts to, and the data behind the page's explorer."""

import numpy as np
import pandas as pd

from hpcnet.arrays import Array
from hpcnet.report.blocks import Explorer, Finding, Listing, Section
from hpcnet.report.graph import ENDS, edge_signs, node_table
from hpcnet.report.sections.meanings import MEANINGS, score_meaning
from hpcnet.report.source import Source
from hpcnet.report.words import count, percent, series

# The page holds three times the consensus, so that the threshold can be lowered, within these bounds.
FEWEST_EDGES, MOST_EDGES = 20_000, 100_000
MOST_MARKER_EDGES = 20_000
MOST_TRAITS = 3  # among the findings
NOT_EVIDENCE = [*ENDS, "source_name", "target_name", "source_kind", "target_kind", "sign"]


def network(run: Source) -> Section:
    section = Section("network", "Signature network" if run.command == "phenotype" else "Network")
    if not run.result.has("edges"):
        return section
    nodes = node_table(run)
    if run.command != "phenotype":
        section.findings += _findings(run, nodes)
    if len(run.edges):
        section.blocks.append(_explorer(run, nodes))
    if len(loops := run.table("loops")):
        caption = (
            "The shortest loop through each edge that is on one. Its gain is the product of its weights."
        )
        section.blocks.append(Listing("Feedback loops", loops, caption))
    return section


def first_focus(nodes: pd.DataFrame, edges: pd.DataFrame) -> str:
    """A trait that has an edge, or else the node with the most targets."""
    for trait in nodes.index[nodes["kind"] == "trait"]:
        if edges["source"].eq(trait).any() or edges["target"].eq(trait).any():
            return trait
    return edges["source"].value_counts(sort=False).idxmax() if len(edges) else nodes.index[0]


def _findings(run: Source, nodes: pd.DataFrame) -> list[Finding]:
    kept, name = run.consensus, score_meaning(run)[0].lower()
    if kept.empty:
        weaker = f"{count(len(run.edges), 'weaker edge')} can be explored below." if len(run.edges) else ""
        return [Finding("No edge is strong enough for the consensus network.", weaker)]
    linked = pd.concat([kept["source"], kept["target"]]).nunique()
    negative = percent((edge_signs(kept) < 0).mean())
    detail = f"Each has a {name} of {run.threshold:.2g} or more, and {negative} are negative."
    if run.method == "joint":
        detail += f" By the model's own probabilities, about {percent(1 - kept['score'].mean())} are false."
    if not run.directed:
        detail += " Correlation says nothing about direction or cause."
    traits = nodes.index[nodes["kind"] == "trait"]
    among = f"{linked:,} of the {len(nodes):,} {'genes and traits' if len(traits) else 'genes'}"
    size = len(kept) if run.directed else len(np.unique(np.sort(_rows(nodes, kept), axis=0), axis=1).T)
    findings = [Finding(f"The network has {count(size, 'edge')} among {among}.", detail)]
    if run.directed:
        findings += [_causes(kept, nodes, trait) for trait in traits[:MOST_TRAITS]]
    if run.result.has("loops"):
        loops = run.table("loops")
        detail = (
            f"{(loops['gain'] < 0).sum():,} of them negative, which damps a change." if len(loops) else ""
        )
        findings.append(
            Finding(
                f"It has {count(len(loops), 'feedback loop') if len(loops) else 'no feedback loop'}.", detail
            )
        )
    return findings


def _causes(edges: pd.DataFrame, nodes: pd.DataFrame, trait: str) -> Finding:
    into = edges[edges["target"] == trait]
    if into.empty:
        return Finding(f"The network has no direct cause of {trait}.")
    best = zip(nodes["name"][into["source"]].head(5), into["score"].head(5), strict=True)
    causes = series(f"{name} ({score:.2f})" for name, score in best)
    return Finding(
        f"The network proposes {count(len(into), 'direct cause')} of {trait}.", f"By score: {causes}."
    )


def _rows(nodes: pd.DataFrame, edges: pd.DataFrame) -> Array:
    """(2, edge): the rows of the source and of the target, -1 for one that is not a node."""
    return np.stack([nodes.index.get_indexer(edges[end]) for end in ENDS])


def _among(rows: Array, others: Array, nodes: int) -> Array:
    others = others[:, (others >= 0).all(axis=0)]
    return np.isin(rows[0] * nodes + rows[1], others[0] * nodes + others[1])


def _evidence(edges: pd.DataFrame, rows: Array) -> pd.DataFrame:
    further = edges.drop(columns=NOT_EVIDENCE, errors="ignore")
    return further.assign(source=rows[0], target=rows[1], sign=edge_signs(edges))


def _explorer(run: Source, nodes: pd.DataFrame) -> Explorer:
    listed = run.edges.head(min(max(3 * len(run.consensus), FEWEST_EDGES), MOST_EDGES))
    rows = _rows(nodes, listed)
    edges = _evidence(listed, rows)
    if run.result.has("consensus"):
        edges["consensus"] = _among(rows, _rows(nodes, run.consensus), len(nodes))
    if len(run.truth):
        true = _rows(nodes, run.truth)
        edges["true"] = _among(rows, true if run.directed else np.hstack([true, true[::-1]]), len(nodes))
    if not run.directed:
        edges = edges.iloc[
            np.sort(np.unique(rows.min(axis=0) * len(nodes) + rows.max(axis=0), return_index=True)[1])
        ]
    focus = nodes.index.get_loc(first_focus(nodes, run.consensus if len(run.consensus) else listed))
    nodes = _described(run, nodes)
    # Markers follow the genes in rows of their own, as one may be named like its gene.
    if len(acting := run.table("marker_edges").head(MOST_MARKER_EDGES)):
        codes, markers = pd.factorize(acting["source"])
        ends = np.stack([len(nodes) + codes, nodes.index.get_indexer(acting["target"])])
        flags = {name: "boolean" for table in (edges, acting) for name in table.select_dtypes(bool)}
        edges = pd.concat([edges, _evidence(acting, ends)]).astype(flags)
        nodes = pd.concat([nodes, pd.DataFrame({"name": markers, "kind": "marker"}, markers)])
    caption = "Blue arrows are positive and red bars negative; a grey arrow has no single sign."
    if not run.directed:
        caption = "Blue lines are positive correlations and red lines negative ones."
    elif run.result.has("consensus"):
        caption += " A dashed edge is not in the consensus."
    caption += " Click a gene to move to it, or an edge for its evidence."
    if len(listed) < len(run.edges):
        caption += (
            f" The page holds the {len(listed):,} strongest of the {len(run.edges):,} edges in edges.tsv."
        )
    score = score_meaning(run)
    meanings = {name: MEANINGS[name] for name in edges if name in MEANINGS} | {"score": score}
    nodes = nodes.rename_axis("id").reset_index()
    return Explorer(nodes, edges, focus, run.threshold, run.directed, score[0], meanings, caption)


def _described(run: Source, nodes: pd.DataFrame) -> pd.DataFrame:
    """The nodes with a line on where each lies, and one on its best eQTL."""
    genes = run.genes.reindex(nodes.index)
    unit = run.unit if run.study["genes_on_map"] else "bp"
    nodes = nodes.assign(position=run.loci(genes["chrom"], genes["start"], unit))
    if len(run.peaks):
        best = run.peaks.drop_duplicates("gene")
        kinds = best["cis"].map({True: ", cis", False: ", trans"}).fillna("").tolist()
        parts = zip(best["lod"].tolist(), run.loci(best["chrom"], best[run.unit]), kinds, strict=True)
        lines = [f"LOD {lod:.1f}{f' at {locus}' if locus else ''}{kind}" for lod, locus, kind in parts]
        nodes["eqtl"] = pd.Series(lines, best["gene"], str)
    return nodes
