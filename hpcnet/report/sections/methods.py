"""A paragraph to cite, and the settings and versions that would repeat the run."""

from typing import Any

from hpcnet.eqtl.peaks import SUPPORT_DROP
from hpcnet.report.blocks import Block, Facts, Prose, Section
from hpcnet.report.source import Source
from hpcnet.report.words import DESIGNS, count, series

ZHU = (
    "Zhu J et al. (2007) Increasing the power to detect causal associations by combining genotypic and "
    "expression data in segregating populations. PLoS Computational Biology."
)
DONG = (
    "Dong Z, Song T, Yuan C (2013) Inference of gene regulatory networks from genetic perturbations with "
    "linear regression model. PLoS ONE 8(12): e83263."
)
PHENOTYPE = (
    "The network follows “Phenotype prediction by integrative network analysis of SNP and gene expression "
    "microarrays”."
)
REFERENCES = {"zhu": ZHU, "lrbi": DONG, "tuned": PHENOTYPE, "paper": PHENOTYPE}
TRANSFORMS = {"log": "Expression was log2-transformed.", "rank": "Expression was rank-normalised."}
GENETICS = {"all": "cis and trans genotypes", "cis": "cis genotypes only", "none": "no genetic information"}


def methods(run: Source) -> Section:
    describe = {"scan": _scan, "network": _network, "sem": _sem, "phenotype": _phenotype}[run.command]
    paragraph = " ".join([*_data(run), *describe(run)])
    references = [REFERENCES[run.method]] if run.method in REFERENCES else []
    settings = {name.replace("_", "-"): _shown(value) for name, value in run.settings.items()}
    blocks: list[Block] = [
        Prose("To cite", [paragraph, *references]),
        Facts("Settings", {name: value for name, value in settings.items() if value}),
        Facts("Run and versions", _provenance(run.record)),
    ]
    return Section("methods", "Methods and settings", blocks=blocks)


def _data(run: Source) -> list[str]:
    record = run.record
    design = f" ({DESIGNS[run.study['design']]})" if run.study["sizes"].get("markers") else ""
    sentences = [
        f"We analysed {series(run.sizes)} in "
        f"{count(record['samples'], 'sample')}{design} with hpcnet {record['versions']['hpcnet']}, "
        f"using random seed {record['seed']}."
    ]
    if record["transform"] in TRANSFORMS:
        sentences.append(TRANSFORMS[record["transform"]])
    if run.study["covariates"] and run.command != "phenotype":
        sentences.append(f"We adjusted for {count(len(run.study['covariates']), 'covariate')}.")
    if record.get("factors"):
        sentences.append(f"We estimated and removed {count(record['factors'], 'hidden factor')}.")
    return sentences


def _scan(run: Source) -> list[str]:
    settings, record, cross = run.settings, run.record, run.study["design"] != "population"
    method = "Haley-Knott regression" if cross else "linear regression on allele dosage"
    if settings.get("kinship"):
        method = "a linear mixed model with kinship"
    elif run.method == "em":
        method = "maximum-likelihood interval mapping"
    sentences = [f"eQTLs were mapped by {method}, with Benjamini-Hochberg q-values."]
    if not cross and settings.get("maf"):
        sentences.append(f"Variants with a minor allele frequency below {settings['maf']:g} were left out.")
    if "lod" in record:
        in_cis = f" ({record['cis_lod']:g} in cis)" if record["cis_lod"] != record["lod"] else ""
        sentences.append(f"Peaks were kept from LOD {record['lod']:g}{in_cis}.")
    if "cis_window" in record and run.study["genes_on_map"]:
        place = f"its {SUPPORT_DROP}-LOD support interval" if cross else "the variant"
        sentences.append(f"A peak was called cis if the gene lay within {record['cis_window']} of {place}.")
    if settings.get("permutations"):
        sentences.append(
            f"Each gene's significance was assessed by {count(settings['permutations'], 'permutation')}."
        )
    return sentences


def _network(run: Source) -> list[str]:
    settings, genetics = run.settings, GENETICS[run.record["genetics"]]
    seeds = settings["seeds"] or 0
    built = {
        "joint": "Bayesian networks of continuous expression were sampled from their posterior in "
        f"{count(seeds, 'independent chain')}, using {genetics}. Each edge was scored by its probability.",
        "zhu": "Expression was discretised to three states, and Bayesian networks were searched from "
        f"{count(seeds, 'random start')} with priors from {genetics} (Zhu et al. 2007). Each edge was "
        "scored by the share of the searches that found it.",
        "correlation": "Pairs of genes were scored by the size of their Pearson correlation.",
    }
    sentences = [*(_scan(run) if run.result.has("eqtl") else []), built[run.method]]
    if settings.get("known_edges"):
        sentences.append(
            f"{count(settings['known_edges']['rows'], 'known edge')} entered as prior knowledge."
        )
    cut = f"that scored at least {run.threshold:g}"
    if settings.get("fdr") is not None:
        cut = f"within a false discovery rate of {settings['fdr']:g}"
    loops = ", with each loop broken at its weakest edge" if run.directed else ""
    sentences.append(f"The consensus holds the edges {cut}{loops}.")
    if len(run.table("hotspots")):
        sentences.append(
            "Hotspots were clusters of trans peaks that exceeded a Poisson count of the background."
        )
    if settings.get("trait"):
        sentences.append(
            f"The network included {series(settings['trait'])}. Key drivers were genes with a probable "
            "path to a trait, or with its correlates enriched downstream (hypergeometric test)."
        )
    return sentences


def _sem(run: Source) -> list[str]:
    fitted = (
        "iterative Bayesian regression (Dong et al. 2013), and edges were scored by the size of their weight"
    )
    if run.method == "likelihood":
        resamples = count(run.settings["resamples"], "bootstrap resample")
        fitted = (
            f"stepwise search of the full likelihood, and edges were scored by their support in {resamples}"
        )
    return [
        "A structural equation model that allows feedback, with each gene's own eQTL as its instrument, was "
        f"fitted by {fitted}.",
        f"The consensus holds the edges that scored at least {run.threshold:g}.",
    ]


def _phenotype(run: Source) -> list[str]:
    found, settings = run.result.document("validation"), run.settings
    classes = series(
        f"{name} (n = {size})" for name, size in zip(found["classes"], found["class_sizes"], strict=True)
    )
    tuned = run.result.has("sizes")
    sentences = [
        f"The classes of {found['trait']} were {classes}.",
        f"Variables were screened by their Bayes factors and {found['selected']:,} were kept"
        + (", a number chosen by inner cross-validation." if tuned else "."),
        f"A conditional Gaussian network rooted at the phenotype was learned by K2 search with at most "
        f"{count(settings['max_parents'], 'parent')} a node, and the phenotype's "
        "Markov blanket was taken as the signature.",
    ]
    if found["folds"]:
        sentences.append(
            f"Accuracy was estimated by {found['folds']}-fold cross-validation of the whole procedure."
        )
    return sentences


def _shown(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{key} {item}" for key, item in value.items())
    if isinstance(value, list):
        return ", ".join(map(str, value))
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "" if value is None else str(value)


def _provenance(record: dict[str, Any]) -> dict[str, str]:
    rows = {
        "Study": record["study"],
        "Fingerprint": record["fingerprints"]["study"],
        "Started": record["started"].replace("T", " "),
        "Finished": record["finished"].replace("T", " "),
        "Host": f"{record['host']}, {count(record['workers'], 'worker')}",
        "SLURM job": record["slurm_job_id"],
        "Versions": ", ".join(f"{name} {version}" for name, version in record["versions"].items()),
        "Files": ", ".join(record["files"]),
    }
    return {name: value for name, value in rows.items() if value}
