"""A model and its validation as the tables that users read."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import softmax

from hpcnet.arrays import Array, Arrays
from hpcnet.eqtl.placement import cis_window
from hpcnet.phenotype.families import family_score, regress
from hpcnet.phenotype.learner import Learner
from hpcnet.phenotype.metrics import accuracies, class_scores, roc_curve
from hpcnet.phenotype.model import Model
from hpcnet.study.store import Study

PLACE = ["name", "chrom", "bp", "cm"]
ALLELES = ["counted_allele", "other_allele"]


def catalogue(study: Study, genes: Array | None) -> pd.DataFrame:
    """A row for each screened variable, in the screen's order. A gene lies at its start."""
    snps = study.markers.assign(kind="snp", name="")
    chosen = study.genes if genes is None else study.genes.iloc[genes]
    placed = chosen.assign(kind="gene", bp=chosen["start"], cm=np.nan, counted_allele="", other_allele="")
    table = pd.concat([part[["kind", *PLACE, *ALLELES]] for part in (snps, placed)])
    return table.assign(bp=table["bp"].round().astype("Int64")).rename_axis("variable").reset_index()


def node_table(catalogue: pd.DataFrame, learner: Learner, model: Model) -> pd.DataFrame:
    """What a new study needs to find the model's variables, and to check that they are on its scale."""
    values = pd.DataFrame(
        learner.values(model.variables, learner.splits.training(0)), model.variables, dtype=float
    )
    nodes = catalogue.loc[model.variables, ["variable", "kind", *ALLELES]]
    return nodes.assign(median=values.median(axis=1), sd=values.std(axis=1))


def screen_table(catalogue: pd.DataFrame, screened: Arrays, model: Model) -> pd.DataFrame:
    selected, signature = np.zeros((2, len(catalogue)), bool)
    selected[model.variables], signature[model.variables] = True, model.blanket
    table = catalogue[["variable", "kind"]].assign(
        lbf=np.nan_to_num(screened["lbf"]),
        selected=selected,
        signature=signature,
        shift_lbf=np.nan_to_num(screened["shift_lbf"]),
    )
    return table.join(catalogue[PLACE]).sort_values("lbf", ascending=False, kind="stable")


def edge_table(catalogue: pd.DataFrame, trait: str, learner: Learner, model: Model) -> pd.DataFrame:
    """An edge's score is the log Bayes factor of its family against the family without it."""
    data, _ = learner.training(model.variables, learner.splits.training(0))
    nodes = catalogue.iloc[model.variables]
    ids, kinds, names = [trait, *nodes["variable"]], ["phenotype", *nodes["kind"]], ["", *nodes["name"]]
    rows = []
    for child, padded in enumerate(model.network.parents):
        parents = padded[padded >= 0]
        whole = family_score(data, child, parents)
        for place, parent in enumerate(parents):
            score = whole - family_score(data, child, np.delete(parents, place))
            weight = np.nan
            if parent:
                # One slope for all classes and genotypes, also where the model has several.
                fit = regress(data._replace(splitting=0, ridge=1.0), child, parents, data.observed[child])
                weight = -fit.residual[0, place - len(parents)]
            ends = (ids[parent], ids[child], score, weight, kinds[parent], kinds[child])
            rows.append((*ends, names[parent], names[child]))
    columns = [
        "source",
        "target",
        "score",
        "weight",
        "source_kind",
        "target_kind",
        "source_name",
        "target_name",
    ]
    table = pd.DataFrame(rows, columns=columns).astype({"score": float, "weight": float})
    return table.sort_values("score", ascending=False, kind="stable")


def eqtl_table(catalogue: pd.DataFrame, edges: pd.DataFrame, model: Model) -> pd.DataFrame:
    """The edges from a SNP to a gene. `cis` is within 1 Mb of the gene's start, where that is known."""
    edges = edges[(edges["source_kind"] == "snp") & (edges["target_kind"] == "gene")].reset_index(drop=True)
    nodes = catalogue.iloc[model.variables].set_index("variable")
    snps = nodes[nodes["kind"] == "snp"].loc[edges["source"]].reset_index()
    genes = nodes[nodes["kind"] == "gene"].loc[edges["target"]].reset_index()
    distance = (snps["bp"] - genes["bp"]).abs()
    cis = (snps["chrom"] == genes["chrom"]) & (distance <= cis_window(None, is_cross=False).size)
    return pd.DataFrame(
        {
            "gene": edges["target"],
            "marker": edges["source"],
            "chrom": snps["chrom"],
            "lod": edges["score"] / np.log(10),
            "cis": cis.mask(distance.isna()),
            "bp": snps["bp"],
            "effect": edges["weight"],
            "counted_allele": snps["counted_allele"],
            "name": genes["name"],
        }
    )


def signature_table(
    catalogue: pd.DataFrame, learner: Learner, model: Model, held_out: Arrays | None
) -> pd.DataFrame:
    """The Markov blanket, and how well each variable alone tells the classes of the training samples."""
    variables, labels, rows = model.variables[model.blanket], learner.splits.labels, []
    for variable in variables:
        alone = learner.alone(variable)
        evidence = alone.evidence(learner.values(alone.variables, learner.splits.training(0)))
        rows.append(accuracies(labels, alone.log_prior + evidence, evidence))
    own = pd.DataFrame(rows, variables, ["accuracy", "balanced_accuracy", "auc"], float).add_suffix("_alone")
    table = catalogue.loc[variables, ["variable", "kind"]].assign(
        lbf=learner.screened["lbf"][variables],
        shift_lbf=learner.screened["shift_lbf"][variables],
        role=np.where(model.network.parents[1:, 0] == 0, "child", "co-parent")[model.blanket],
    )
    share = np.full(len(variables), np.nan)
    if held_out:
        chosen = np.bincount(held_out["signatures"], minlength=len(catalogue))
        share = chosen[variables] / len(held_out["signature_sizes"])
    table = table.join(own).assign(fold_share=share).join(catalogue[PLACE])
    return table.sort_values("lbf" if learner.settings.paper else "shift_lbf", ascending=False, kind="stable")


def prediction_table(samples: pd.Index, classes: Sequence[str], logits: Array, **more: Array) -> pd.DataFrame:
    """A class's probabilities are headed by its name, or by p_ and its name if another column has that."""
    table = pd.DataFrame({"sample": samples, "predicted": np.array(classes)[logits.argmax(1)], **more})
    prefix = "p_" if table.columns.isin(classes).any() else ""
    return table.join(pd.DataFrame(softmax(logits, axis=1), columns=classes).add_prefix(prefix))


def roc_table(classes: Sequence[str], labels: Array, evidence: Array) -> pd.DataFrame:
    curves = []
    for label, scores in enumerate(class_scores(evidence).T):
        false, true = roc_curve(labels == label, scores)
        curves.append(
            pd.DataFrame({"class": classes[label], "false_positive_rate": false, "true_positive_rate": true})
        )
    return pd.concat(curves)
