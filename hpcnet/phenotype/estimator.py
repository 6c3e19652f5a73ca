"""The phenotype-centric network as a scikit-learn classifier."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from hpcnet.arrays import Array
from hpcnet.cluster.engine import Engine
from hpcnet.errors import InputError
from hpcnet.phenotype.predictor import Predictor
from hpcnet.phenotype.screen import Matrices
from hpcnet.phenotype.settings import Settings
from hpcnet.phenotype.validation import Procedure

_ARRAYS = {"dtype": np.float32, "ensure_all_finite": "allow-nan"}


class PhenotypeClassifier(ClassifierMixin, BaseEstimator):
    """Screens, chooses a size and learns the network in `fit`, so scikit-learn's folds repeat all of it.

    X has a sample a row, with NaN for missing values. Expression must be logged, unless `rank` is set.
    `snps` gives the columns that are genotypes, as names, positions or a mask; "auto" takes those that hold
    only 0, 1 and 2. The other parameters are those of `hpcnet.phenotype`. After `fit`, `signature_` holds the
    positions of the columns in the Markov blanket.
    """

    def __init__(
        self,
        method: str = "tuned",
        size: int | None = None,
        snp_lbf: float | None = None,
        gene_lbf: float | None = None,
        max_parents: int = 3,
        rank: bool = False,
        snps: Any = "auto",
        seed: int = 0,
    ) -> None:
        self.method = method
        self.size = size
        self.snp_lbf = snp_lbf
        self.gene_lbf = gene_lbf
        self.max_parents = max_parents
        self.rank = rank
        self.snps = snps
        self.seed = seed

    def fit(self, X: Any, y: Any) -> Self:
        settings = Settings(self.method, self.size, self.snp_lbf, self.gene_lbf, self.max_parents, self.rank)
        X, y = validate_data(self, X, y, **_ARRAYS)
        check_classification_targets(y)
        self.classes_, labels = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise InputError(f"y has only one class, {self.classes_[0]!r}. Give samples of at least two.")
        is_snp = self._genotype_columns(X)
        calls, levels = (X.T[chosen] if chosen.any() else None for chosen in (is_snp, ~is_snp))
        procedure = Procedure(Matrices(calls, levels, np.arange(len(y))), labels, settings, 0, self.seed)
        self.model_ = procedure.screened(Engine()).learn()[0]
        self.columns_ = np.argsort(~is_snp, kind="stable")[self.model_.variables]
        self.signature_ = self.columns_[self.model_.blanket]
        return self

    def adopt(self, predictor: Predictor) -> Self:
        """Take a saved model as the result of `fit`. Its variables are the features."""
        self.model_, self.classes_ = predictor.model, np.array(predictor.classes, object)
        self.feature_names_in_ = predictor.variables["variable"].to_numpy(object)
        self.n_features_in_ = len(predictor.variables)
        self.columns_ = np.arange(self.n_features_in_)
        self.signature_ = self.columns_[self.model_.blanket]
        return self

    def predict_proba(self, X: Any) -> Array:
        """A DataFrame's columns are matched by name, and those that it lacks count as missing."""
        check_is_fitted(self)
        if isinstance(X, pd.DataFrame) and hasattr(self, "feature_names_in_"):
            if len(self.signature_) and not X.columns.isin(self.feature_names_in_[self.signature_]).any():
                example = self.feature_names_in_[self.signature_[0]]
                raise InputError(
                    f"X has no column of the signature, such as {example!r}. Give a sample a row."
                )
            X = X.reindex(columns=self.feature_names_in_)
        values = validate_data(self, X, reset=False, **_ARRAYS).T[self.columns_]
        calls = values[: len(self.model_.network.arity) - 1]
        calls[:] = calls.round()
        return self.model_.probabilities(values)

    def predict(self, X: Any) -> Array:
        best = self.predict_proba(X).argmax(1)
        return self.classes_[best]

    def _genotype_columns(self, X: Array) -> Array:
        if isinstance(self.snps, str) and self.snps == "auto":
            return ((X == 0) | (X == 1) | (X == 2) | np.isnan(X)).all(0)
        is_snp = pd.Series(False, getattr(self, "feature_names_in_", range(X.shape[1])))
        given = np.asarray([] if self.snps is None else self.snps)
        (is_snp.iloc if given.dtype.kind in "biu" else is_snp.loc)[given] = True
        return is_snp.to_numpy()

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
