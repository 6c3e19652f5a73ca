"""Validate both of hpcnet's methods, and scikit-learn's classifiers on the same folds."""

import argparse
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, PredefinedSplit, cross_val_predict
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import hpcnet
from hpcnet.phenotype.metrics import accuracies
from hpcnet.study.store import Study
from hpcnet.study.transforms import choose_scale

SCORES = ["accuracy", "balanced_accuracy", "auc"]
# With more variables than the first, the baselines get the best by F test, chosen within each fold.
MOST_UNSCREENED, SCREENED = 15_000, 2000
LASSO = OneVsRestClassifier(LogisticRegression(l1_ratio=1, solver="newton-cd", random_state=0))
BASELINES = {
    "lasso logistic regression": GridSearchCV(
        LASSO, {"estimator__alpha": [10, 1, 0.1]}, cv=3, scoring="neg_log_loss"
    ),
    "ridge logistic regression": LogisticRegression(max_iter=1000),
    "random forest": RandomForestClassifier(random_state=0),
}


def features(study: Study, samples: pd.Series) -> np.ndarray:
    columns, matrices = study.samples.get_indexer(samples), []
    if study.genotypes is not None:
        matrices.append(study.dosages()[:, columns])
    if study.expression is not None:
        matrices.append(choose_scale(study).comparable(study.expression[:][:, columns], columns))
    return np.vstack(matrices).T


def baselines(study: Study, held_out: pd.DataFrame) -> dict[str, dict[str, float]]:
    X, labels = features(study, held_out["sample"]), pd.factorize(held_out["observed"], sort=True)[0]
    folds, scores = PredefinedSplit(held_out["fold"]), {}
    steps = [SimpleImputer()] * bool(np.isnan(X).any())
    steps += [SelectKBest(k=SCREENED)] * (X.shape[1] > MOST_UNSCREENED)
    for name, classifier in BASELINES.items():
        with warnings.catch_warnings(action="ignore"):  # of variables that are constant in a fold
            pipeline = make_pipeline(*steps, StandardScaler(), classifier)
            logs = np.log(cross_val_predict(pipeline, X, labels, cv=folds, method="predict_proba") + 1e-300)
        scores[name] = accuracies(labels, logs, logs)
    return scores


def compare(study: Study, trait: str, out: Path, repeats: int = 1, **settings: Any) -> pd.DataFrame:
    """A row for each method and each repeat, which has other folds."""
    rows = []
    for seed in range(repeats):
        for method in ("paper", "tuned"):
            folder = out / f"{method}-{seed}"
            model = hpcnet.phenotype(study, trait, method=method, seed=seed, out=folder, **settings)
            found = {name: model.validation[name] for name in [*SCORES, "majority_rate", "signature_size"]}
            rows.append({"method": f"hpcnet {method}", "seed": seed, **found})
        for name, scores in baselines(study, model.table("held_out")).items():
            rows.append({"method": name, "seed": seed, **scores})
    table = pd.DataFrame(rows)
    table.to_csv(out / "comparison.tsv", sep="\t", index=False)
    return table.drop(columns="seed").groupby("method", sort=False).mean().round(3)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--trait", default="subtype")
    parser.add_argument("--classes", help="A,B,...: use only these")
    parser.add_argument("--folds", default="loo", type=lambda text: text if text == "loo" else int(text))
    parser.add_argument("--repeats", default=1, type=int)
    given = vars(parser.parse_args())
    try:
        print(compare(hpcnet.open_study(given.pop("study")), **given).to_string())
    except hpcnet.InputError as error:
        parser.exit(2, f"{error}\n")


if __name__ == "__main__":
    main()
