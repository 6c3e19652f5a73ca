"""Screen a study for a trait, learn its phenotype-centric network, and validate the whole procedure."""

import logging
import os
from collections.abc import Sequence
from dataclasses import asdict, fields, replace
from functools import cached_property, partial
from numbers import Integral
from typing import TYPE_CHECKING, Any, Literal, Unpack

import numpy as np
import pandas as pd

from hpcnet.arrays import Arrays
from hpcnet.errors import InputError
from hpcnet.phenotype import tables
from hpcnet.phenotype.classes import read_classes
from hpcnet.phenotype.learner import Learner
from hpcnet.phenotype.matching import describe_levels, genotype_states
from hpcnet.phenotype.metrics import accuracies, summarise
from hpcnet.phenotype.model import Model
from hpcnet.phenotype.predictor import Predictor
from hpcnet.phenotype.screen import Matrices
from hpcnet.phenotype.settings import Settings
from hpcnet.phenotype.validation import Procedure, permuted_accuracies, validate
from hpcnet.pipeline.options import Options
from hpcnet.pipeline.predict import load_predictor, predict
from hpcnet.pipeline.result import Result
from hpcnet.pipeline.run import Run, start_run
from hpcnet.study.selection import select
from hpcnet.study.store import Study
from hpcnet.study.transforms import Scale, choose_scale

if TYPE_CHECKING:
    from hpcnet.phenotype.estimator import PhenotypeClassifier

log = logging.getLogger("hpcnet")

# What scikit-learn's tools ask of a classifier.
ESTIMATOR_API = (
    *("fit", "predict_proba", "score", "get_params", "set_params", "classes_"),
    *("feature_names_in_", "n_features_in_", "__sklearn_tags__", "__sklearn_clone__"),
)


class PhenotypeResult(Result):
    """A trained model with its tables. To scikit-learn's tools, it stands for its `estimator`."""

    @property
    def validation(self) -> dict[str, Any]:
        return self.document("validation")

    @property
    def screen(self) -> pd.DataFrame:
        return self.table("screen")

    @property
    def signature(self) -> pd.DataFrame:
        return self.table("signature")

    @property
    def edges(self) -> pd.DataFrame:
        return self.table("edges")

    @property
    def eqtl(self) -> pd.DataFrame:
        return self.table("eqtl")

    @cached_property
    def estimator(self) -> PhenotypeClassifier:
        """This model as a fitted scikit-learn classifier, with the run's settings."""
        from hpcnet.phenotype.estimator import PhenotypeClassifier

        settings = self.record["settings"] | {"rank": self.record["transform"] == "rank"}
        chosen = {field.name: settings[field.name] for field in fields(Settings)}
        return PhenotypeClassifier(**chosen, seed=self.record["seed"]).adopt(load_predictor(self))

    def predict(self, study: Any) -> Any:
        """For a study, the table of `hpcnet.predict`. For a matrix with a sample a row, its classes."""
        return predict(self, study) if isinstance(study, str | os.PathLike) else self.estimator.predict(study)

    def __getattr__(self, name: str) -> Any:
        if name not in ESTIMATOR_API:
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
        return getattr(self.estimator, name)

    def __sklearn_is_fitted__(self) -> bool:
        return True


def phenotype(
    study: Study | str | os.PathLike[str],
    trait: str,
    *,
    classes: Sequence[str] | str | None = None,
    folds: int | Literal["loo"] = 10,
    permutations: int = 0,
    method: str = "tuned",
    size: int | None = None,
    snp_lbf: float | None = None,
    gene_lbf: float | None = None,
    max_parents: int = 3,
    **options: Unpack[Options],
) -> PhenotypeResult:
    """Learn to predict the classes of `trait`, or only those in `classes`, from SNPs and genes.

    `method` is "tuned", which chooses the signature's size by inner cross-validation, or "paper". `size`,
    `snp_lbf` and `gene_lbf` fix what the screen keeps. `folds` is a number, "loo", or 0 for no validation.
    Each of the `permutations` repeats the validation on shuffled labels, for a p-value.
    """
    settings = Settings(method, size, snp_lbf, gene_lbf, max_parents)
    _check(folds, permutations, options)
    wanted = classes.split(",") if isinstance(classes, str) else classes
    chosen = {"trait": trait, "classes": wanted and list(wanted), "folds": folds, **asdict(settings)}
    del chosen["rank"]  # it follows from the transform
    with start_run("phenotype", study, options, chosen, {"permutations": permutations}) as run:
        known, data, scale = _cohort(run, trait, wanted)
        count = len(known) if folds == "loo" else min(folds, len(known))
        labels = known.cat.codes.to_numpy(int)
        procedure = Procedure(data, labels, replace(settings, rank=scale.name == "rank"), count, run.seed)
        learner = procedure.screened(run.engine)
        held_out = validate(learner, run.engine) if count else None
        model, tried = learner.learn(engine=run.engine)
        shuffled = permuted_accuracies(procedure, permutations, run.engine) if permutations else {}

        catalogue = tables.catalogue(run.study, data.genes)
        names, trait = list(known.cat.categories), str(known.name)
        variables = tables.node_table(catalogue, learner, model)
        levels = describe_levels(run.study, scale, data.samples)
        run.write("model", Predictor(trait, names, variables, levels, model).to_document())
        run.write("screen", tables.screen_table(catalogue, learner.screened, model))
        run.write("signature", tables.signature_table(catalogue, learner, model, held_out))
        run.write("edges", edges := tables.edge_table(catalogue, trait, learner, model))
        run.write("eqtl", tables.eqtl_table(catalogue, edges, model))
        if tried:
            run.write("sizes", pd.DataFrame(tried).assign(chosen=tried["size"] == len(model.variables)))
        if held_out:
            truth = {"observed": known.to_numpy(), "fold": held_out["fold"]}
            run.write("held_out", tables.prediction_table(known.index, names, held_out["logits"], **truth))
            run.write("roc", tables.roc_table(names, labels, held_out["evidence"]))
        run.write("validation", _validation(known, learner, model, held_out, shuffled))
        return run.finish(PhenotypeResult)


def _check(folds: Any, permutations: Any, options: Options) -> None:
    if folds != "loo" and not (isinstance(folds, Integral) and (folds == 0 or int(folds) >= 2)):
        raise InputError(f"--folds is {folds!r}. Use a whole number from 2, loo, or 0 for no validation.")
    if not (isinstance(permutations, Integral) and int(permutations) >= 0):
        raise InputError(f"--permutations is {permutations!r}. Use a whole number, 0 or more.")
    if permutations and not folds:
        raise InputError("--permutations repeats the validation, which --folds 0 turns off. Leave one out.")
    if options.get("factors") not in (None, "auto", 0):
        raise InputError(
            f"--factors is {options['factors']}, but phenotype removes none: the class is often one, "
            "and a new patient has no cohort to estimate them from. Leave out --factors."
        )


def _cohort(run: Run, trait: str, wanted: Sequence[str] | None) -> tuple[pd.Series, Matrices, Scale]:
    """The samples' classes, and the matrices, which stay in the store."""
    study, options = run.study, run.options
    samples, genes = select(
        study,
        only_genes=options.get("only_genes"),
        only_samples=options.get("only_samples"),
        top_genes=options.get("top_genes"),
    )
    known, scale = read_classes(study.traits.iloc[samples], trait, wanted), Scale("none")
    if study.expression is not None:
        scale = choose_scale(study, options.get("transform", "auto"))
        if scale.reason:
            log.info("Transform: %s (%s).", scale.name, scale.reason)
    if len(study.covariates.columns):
        log.warning("The study's covariates are not used to predict a phenotype.")
    data = Matrices(
        study.genotypes,
        study.expression,
        study.samples.get_indexer(known.index),
        genes if len(genes) < len(study.genes) else None,
        genotype_states(study),
        partial(scale.comparable, samples=np.arange(len(study.samples))),  # ranks are left to each fold
    )
    run.note(transform=scale.name, factors=0, samples=len(known), genes=len(genes), markers=data.snps)
    return known, data, scale


def _validation(
    known: pd.Series, learner: Learner, model: Model, held_out: Arrays | None, shuffled: Arrays
) -> dict[str, Any]:
    labels = learner.splits.labels
    evidence = model.evidence(learner.values(model.variables, learner.splits.training(0)))
    fitted = accuracies(labels, model.log_prior + evidence, evidence)
    summary: dict[str, Any] = dict.fromkeys(fitted)
    if held_out:
        summary = summarise(labels, held_out["logits"], held_out["evidence"])
        summary["fold_signature_sizes"] = held_out["signature_sizes"]
        if summary["balanced_accuracy_interval"][0] <= 1 / learner.splits.classes:
            log.warning("The validation does not show that this model is better than guessing.")
    if shuffled:
        p = {
            name: (1 + (null >= summary[name] - 1e-12).sum()) / (1 + len(null))
            for name, null in shuffled.items()
        }
        summary |= {"permutations": len(shuffled["auc"]), "permutation_p": p["balanced_accuracy"]}
        summary |= {
            "permutation_p_auc": p["auc"],
            "permuted_balanced_accuracy": shuffled["balanced_accuracy"],
        }
    if not model.blanket.any():
        log.warning("No variable passed the screen, so the model predicts the commonest class.")
    return summary | {
        **{f"fitted_{name}": score for name, score in fitted.items()},
        "majority_rate": np.bincount(labels).max() / len(labels),
        "trait": known.name,
        "classes": list(known.cat.categories),
        "class_sizes": np.bincount(labels),
        "folds": len(learner.splits.cells) - 1,
        "selected": len(model.variables),
        "signature_size": model.blanket.sum(),
    }
