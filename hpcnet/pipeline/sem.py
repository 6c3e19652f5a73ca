"""Networks with feedback, as structural equations."""

import logging
from numbers import Integral, Real
from typing import Any, Unpack

import numpy as np
import pandas as pd

from hpcnet.eqtl.genome import Genome, load_genome
from hpcnet.errors import InputError
from hpcnet.pipeline.given_eqtls import marker_rows, read_eqtls
from hpcnet.pipeline.options import Options
from hpcnet.pipeline.result import Result
from hpcnet.pipeline.run import Run, start_run
from hpcnet.sem import tables
from hpcnet.sem.estimates import likelihood_terms, lrbi_terms
from hpcnet.sem.hidden import Factors, adjusted_for_lrbi, fit_with_hidden
from hpcnet.sem.instruments import find_instruments
from hpcnet.sem.variables import Variables
from hpcnet.study.dataset import Dataset
from hpcnet.study.store import open_study
from hpcnet.study.tables import Source

log = logging.getLogger("hpcnet")

THRESHOLDS = {"likelihood": 0.6, "lrbi": 0.05}
RESAMPLES = 100

_NOTICES = {
    "none": "have no eQTL of their own",
    "weak": "have an eQTL too weak to use",
    "linked": "have an eQTL too tightly linked to another gene's to tell the two apart",
}


class SemResult(Result):
    @property
    def edges(self) -> pd.DataFrame:
        """Every edge with any support, strongest first."""
        return self.table("edges")

    @property
    def consensus(self) -> pd.DataFrame:
        """The edges that pass the threshold. They may form loops."""
        return self.table("consensus")

    @property
    def marker_edges(self) -> pd.DataFrame:
        """The markers in the genes' equations."""
        return self.table("marker_edges")

    @property
    def loops(self) -> pd.DataFrame:
        """The shortest feedback loop through each edge of the consensus that is on one."""
        return self.table("loops")

    @property
    def own_eqtl(self) -> pd.DataFrame:
        """Each gene's own eQTL, and whether it is usable."""
        return self.table("own_eqtl")


def sem(
    study: Any,
    *,
    method: str = "likelihood",
    threshold: float | None = None,
    eqtl: Source | None = None,
    resamples: int | None = None,
    **options: Unpack[Options],
) -> SemResult:
    """Fit Y = BY + FX + E: a network of the study's genes that may have feedback loops.

    `method` is "likelihood", whose score is the support in `resamples` bootstrap resamples, or "lrbi",
    whose score is the size of the weight. `threshold` is the least score in the consensus. `eqtl` is a file
    or DataFrame of gene and marker; a gene that it does not list gets the marker at its position.
    """
    free = _free_settings(method, threshold, resamples)
    study = open_study(study)
    if study.genotypes is None or study.expression is None:
        absent = "genotypes" if study.genotypes is None else "expression"
        raise InputError(
            f"{study.path} has no {absent}, and sem needs both. Import it again with --{absent}."
        )
    given = None if eqtl is None else read_eqtls(eqtl, study)
    asked = options.get("factors")
    factors: Factors = "auto" if asked is None else asked
    model = {"method": method, "eqtl": given, "factors": factors}
    with start_run("sem", study, options, model=model, free=free) as run:
        data = run.dataset()
        if len(data.genes) < 2:
            raise InputError(f"A network needs two genes, and this run has {len(data.genes)}. Select more.")
        genome = load_genome(data)
        listed = marker_rows(given, data.genes.index, genome.markers.index)
        instruments = find_instruments(data, genome, listed, run.engine)
        if method == "lrbi":
            variables, scores = adjusted_for_lrbi(data, genome, instruments, factors, run.engine)
            terms = lrbi_terms(variables, run.seed, run.engine)
        else:
            variables, fit, scores = fit_with_hidden(data, genome, instruments, factors, run.engine)
            terms = likelihood_terms(variables, fit, free["resamples"], run.seed, run.engine)
        log.info("Hidden factors removed: %d.", scores.shape[1])
        run.note(method=method, factors=scores.shape[1])
        _write(run, data, genome, variables, terms, free["threshold"])
        return run.finish(SemResult)


def _free_settings(method: str, threshold: float | None, resamples: int | None) -> dict[str, Any]:
    if method not in THRESHOLDS:
        raise InputError(f"--method is {method!r}. Choose from: {', '.join(THRESHOLDS)}.")
    threshold = THRESHOLDS[method] if threshold is None else threshold
    if method == "lrbi":
        if not (isinstance(threshold, Real) and 0 <= threshold < np.inf):
            raise InputError(f"--threshold is {threshold!r}. It is the least size of a weight: 0 or more.")
        if resamples is not None:
            raise InputError("--resamples is for --method likelihood; lrbi has no bootstrap. Leave it out.")
        return {"threshold": float(threshold)}
    if not (isinstance(threshold, Real) and 0 <= threshold <= 1):
        raise InputError(f"--threshold is {threshold!r}. It is a share of the resamples, from 0 to 1.")
    resamples = RESAMPLES if resamples is None else resamples
    if not isinstance(resamples, Integral) or resamples < 1:
        raise InputError(f"--resamples is {resamples!r}. Use a whole number, 1 or more.")
    return {"threshold": float(threshold), "resamples": int(resamples)}


def _write(
    run: Run, data: Dataset, genome: Genome, variables: Variables, terms: pd.DataFrame, threshold: float
) -> None:
    genes, ids = len(data.genes), variables.ids
    names = np.append(data.genes["name"].to_numpy(object), np.full(len(ids) - genes, ""))
    own = tables.own_eqtl_table(variables, terms, genome.markers["chrom"].to_numpy()[variables.marker_rows])
    terms = tables.ranked(terms)
    is_edge = terms["source"].to_numpy() < genes
    edges = tables.edge_table(terms[is_edge], ids, names)
    kept = int((edges["score"] >= threshold).sum())
    loops = tables.loop_table(terms[is_edge][:kept], ids, genes)
    markers = tables.edge_table(terms[~is_edge], ids, names).assign(own=terms["own"].to_numpy()[~is_edge])
    run.write("edges", edges)
    run.write("consensus", edges[:kept])
    run.write("marker_edges", markers.drop(columns=["direction", "source_name"], errors="ignore"))
    run.write("own_eqtl", own)
    run.write("loops", loops)
    run.note(edges=len(edges), consensus_edges=kept, loops=len(loops))
    for status, notice in _NOTICES.items():
        named = own["gene"].to_numpy()[own["status"].to_numpy() == status]
        if len(named):
            some = ", ".join(named[:5]) + (", ..." if len(named) > 5 else "")
            log.warning("%d of %d genes %s (%s): see own_eqtl.tsv.", len(named), genes, notice, some)
    log.info("The consensus has %d edges, with %d feedback loops.", kept, len(loops))
