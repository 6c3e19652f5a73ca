"""What the columns of an edge mean, for a reader who has not opened the manual."""

from hpcnet.report.source import Source

SCORES = {
    "joint": ("Probability", "Share of the sampled networks with this edge."),
    "zhu": ("Seed share", "Share of the independent searches whose best network has this edge."),
    "correlation": ("Correlation size", "The absolute correlation."),
    "likelihood": ("Support", "Share of the resamples that keep this edge, halved if its direction is open."),
    "lrbi": ("Weight size", "The absolute weight."),
}
PHENOTYPE_SCORE = ("Log Bayes factor", "How much better the target is explained with this edge than without.")

MEANINGS = {
    "weight": ("Weight", "The target's change with the source."),
    "correlation": ("Correlation", "Between the two, with nothing else held fixed."),
    "curved": ("Curved", "How often it has a quadratic term."),
    "reverse": ("Reverse", "Probability of the opposite edge."),
    "prior": ("Genetic prior", "Above 1, the eQTLs favour this edge."),
    "causal": ("Causal", "Share of resamples in which a shared locus acts through the source."),
    "reactive": ("Reactive", "Share in which it acts through the target."),
    "independent": ("Independent", "Share in which it acts on each separately."),
    "se": ("Standard error", "Of the weight."),
    "z": ("z", "The weight over its standard error."),
    "support": ("Resamples", "Share of the bootstrap resamples that keep it."),
    "direction": ("Direction", "What settles it; open if the reverse fits as well."),
    "q": ("q", "False discovery rate at which it passes."),
    "known": ("Known edge", "As given in --known-edges."),
    "dominance": ("Dominance", "The heterozygote's departure from the midpoint."),
    "cis": ("Cis", "The marker lies at the gene."),
    "own": ("Own eQTL", "The marker acts on this gene directly."),
    "consensus": ("In the consensus", ""),
    "true": ("In the true network", ""),
}


def score_meaning(run: Source) -> tuple[str, str]:
    return PHENOTYPE_SCORE if run.command == "phenotype" else SCORES[run.method]
