"""The phenotype-centric network: against lasso on a real cohort, and against the store at full scale."""

import warnings

from tests.benchmarks.harness import Row, benchmark, measure, run_hpcnet, shared_data


@benchmark("phenotype")
def leukemia(folder):
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import GridSearchCV, PredefinedSplit, cross_val_predict
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    import hpcnet

    data = shared_data("leukemia_all")
    study = hpcnet.import_study(
        folder / "all.zarr", expression=data / "expression.tsv.gz", traits=data / "samples.tsv"
    )
    ours = measure(lambda: hpcnet.phenotype(study, "mol.biol", classes="BCR/ABL,NEG"), warm=True)
    held_out = ours.value.table("held_out")
    X, y = (
        study.expression[:].T[study.samples.get_indexer(held_out["sample"])],
        held_out["observed"].to_numpy(str),
    )
    lasso = GridSearchCV(
        LogisticRegression(l1_ratio=1, solver="liblinear"),
        {"alpha": [10, 1, 0.1]},
        cv=3,
        scoring="neg_log_loss",
    )
    folds = PredefinedSplit(held_out["fold"])
    warnings.simplefilter("ignore", FutureWarning)  # liblinear is deprecated, but the fastest by far
    peer = measure(lambda: cross_val_predict(make_pipeline(StandardScaler(), lasso), X, y, cv=folds))
    note = f"accuracy {ours.value.validation['accuracy']:.3f}, lasso {(peer.value == y).mean():.3f}"
    yield Row(
        "Phenotype, 111 x 12,625, ten nested folds, API", ours, peer, "scikit-learn lasso", 2, note=note
    )
    arguments = ("phenotype", study.path, "--trait", "mol.biol", "--classes", "BCR/ABL,NEG")
    yield Row("the same as a command, with its report", run_hpcnet(*arguments, "--out", folder / "run"))


@benchmark("phenotype-scale")
def papers_scale(folder):
    import hpcnet
    from hpcnet.cluster.engine import Engine
    from hpcnet.phenotype.screen import Matrices, screen
    from hpcnet.phenotype.settings import Settings
    from hpcnet.phenotype.splits import split
    from tests.benchmarks.genome import TRAIT, write_population

    planted = write_population(folder, 1000, 500_000, 50_000)
    study = hpcnet.import_study(folder / "study.zarr", expression=planted.expression, **planted.files())
    del planted
    labels = (study.traits[TRAIT] == "case").to_numpy(int)
    data = Matrices(study.genotypes, study.expression, study.samples.get_indexer(study.samples))

    def read():
        for matrix in (study.genotypes, study.expression):
            for start in range(0, matrix.shape[0], matrix.shards[0]):
                matrix[start : start + matrix.shards[0]]

    def screening(folds):
        splits = split(labels, folds, Settings().inner_folds, 0)
        return measure(lambda: screen(data, splits, Settings(), Engine()), repeat=3)

    reading = measure(read, repeat=3)
    work = "Screen of 1,000 x 500,000 SNPs and 50,000 genes, 6 training sets"
    yield Row(work, screening(0), reading, "reading the store", floor=1 / 2, max_memory=2e9)
    yield Row("the same for ten folds, 66 training sets", screening(10), reading, "reading the store")

    one = measure(lambda: hpcnet.phenotype(study, TRAIT, folds=0), repeat=3)
    ten = measure(lambda: hpcnet.phenotype(study, TRAIT, folds=10), repeat=3)
    note = f"accuracy {ten.value.validation['accuracy']:.3f}"
    yield Row("Ten validated folds at that scale, API", ten, one, "one fit", floor=1 / 3, note=note)
    one, ten = (
        run_hpcnet(
            "phenotype", study.path, "--trait", TRAIT, "--folds", folds, "--out", folder / f"run{folds}"
        )
        for folds in (0, 10)
    )
    yield Row("the same as commands", ten, one, "one fit", floor=1 / 3, max_memory=2e9)
