import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import hpcnet
from hpcnet.cli.main import main
from hpcnet.errors import InputError
from hpcnet.phenotype.matching import allele_relation
from hpcnet.simulate.scenarios import simulate_scenario

TRAINING, NEW = slice("p001", "p120"), slice("p121", "p180")


@pytest.fixture(scope="module")
def cohort():
    return simulate_scenario("cohort", samples=180, genes=100, markers=200, effect=0.6, seed=1)


@pytest.fixture(scope="module")
def study(cohort, tmp_path_factory):
    """Import some of the cohort's patients, with any of its tables replaced."""

    def imported(patients=NEW, **changes):
        markers = cohort.markers.assign(counted_allele="A", other_allele="G")
        tables = {
            "genotypes": cohort.genotypes,
            "expression": cohort.expression,
            "markers": markers,
        } | changes
        for name in ("genotypes", "expression"):
            tables[name] = None if tables[name] is None else tables[name].loc[:, patients]
        return hpcnet.import_study(tmp_path_factory.mktemp("study") / "s.zarr", cross="population", **tables)

    return imported


@pytest.fixture(scope="module")
def model(cohort, study, tmp_path_factory):
    training = study(TRAINING, traits=cohort.traits)
    return hpcnet.phenotype(training, "subtype", folds=0, out=tmp_path_factory.mktemp("run"))


@pytest.fixture(scope="module")
def expected(model, study):
    return model.predict(study())


def accuracy(predictions, cohort):
    return (predictions["predicted"] == predictions["sample"].map(cohort.traits["subtype"])).mean()


def assert_alike(found, expected, tolerance=1e-5):
    both = found.merge(expected, on="sample")
    assert len(both) == len(found)
    assert both["A_x"].to_numpy() == pytest.approx(both["A_y"], abs=tolerance)


def test_the_command_predicts_new_patients_from_the_saved_model(cohort, model, study, expected, tmp_path):
    out = tmp_path / "new" / "predictions.tsv"
    for source in (model.folder, model.folder / "model.json"):
        done = CliRunner().invoke(main, ["predict", str(source), str(study().path), "--out", str(out)])
        assert done.exit_code == 0, done.output
    found = pd.read_csv(out, sep="\t")
    assert list(found.columns) == ["sample", "predicted", "A", "B"]
    assert found[["A", "B"]].sum(axis=1).to_numpy() == pytest.approx(1)
    assert_alike(found, expected, 1e-12)
    assert accuracy(found, cohort) > 0.9


def test_order_company_alleles_and_logarithms_do_not_matter(cohort, model, study, expected):
    backwards = {"genotypes": cohort.genotypes[::-1], "expression": cohort.expression[::-1]}
    assert_alike(model.predict(study(["p150", "p130", "p170"], **backwards)), expected)
    assert_alike(model.predict(study(["p150"])), expected)
    assert_alike(model.predict(study(expression=2**cohort.expression)), expected)
    for counted, other in ("GA", "CT"):  # the other allele, on either strand
        markers = cohort.markers.assign(counted_allele=counted, other_allele=other)
        assert_alike(model.predict(study(genotypes=2 - cohort.genotypes, markers=markers)), expected)


def test_absent_variables_are_like_missing_values(cohort, model, study, caplog):
    gone = set(model.signature["variable"][::2])
    matrices = {"genotypes": cohort.genotypes, "expression": cohort.expression}
    dropped = model.predict(study(**{name: x[~x.index.isin(gone)] for name, x in matrices.items()}))
    assert f"lacks {len(gone)} of the signature's" in caplog.text
    X = pd.concat(matrices.values()).loc[:, NEW].T.assign(**dict.fromkeys(gone, np.nan))
    assert dropped["A"].to_numpy() == pytest.approx(model.predict_proba(X)[:, 0])
    assert accuracy(dropped, cohort) > 0.8

    genes_only = model.predict(study(genotypes=None, markers=None))
    assert_alike(
        model.predict(study(markers=cohort.markers.assign(counted_allele="A", other_allele="C"))), genes_only
    )
    assert (
        accuracy(genes_only, cohort) > 0.75 and accuracy(model.predict(study(expression=None)), cohort) > 0.8
    )


@pytest.mark.parametrize("method", ["tuned", "paper"])
def test_a_genotype_not_seen_in_training_counts_as_missing(cohort, study, method):
    training = study(TRAINING, genotypes=cohort.genotypes.clip(upper=1), traits=cohort.traits)
    trained = hpcnet.phenotype(training, "subtype", method=method, folds=0)
    found = trained.predict(study())
    assert_alike(found, trained.predict(study(genotypes=cohort.genotypes.replace(2, np.nan))))
    assert accuracy(found, cohort) > 0.8


def test_counts_are_put_on_the_training_depth(cohort, study):
    rng = np.random.default_rng(0)
    counts = (2**cohort.expression * 4 * rng.uniform(0.5, 2, 180)).round()
    trained = hpcnet.phenotype(study(TRAINING, expression=counts, traits=cohort.traits), "subtype", folds=0)
    usual = trained.predict(study(expression=counts))
    assert accuracy(usual, cohort) > 0.9
    assert_alike(trained.predict(study(["p150"], expression=20 * counts)), usual, 0.01)


def test_a_ranked_model_scores_a_patient_against_the_training_samples(cohort, study, tmp_path):
    training = study(TRAINING, traits=cohort.traits)
    together = hpcnet.phenotype(training, "subtype", folds=0, transform="rank", out=tmp_path).predict(study())
    assert accuracy(together, cohort) > 0.9
    assert_alike(hpcnet.predict(tmp_path, study(["p150", "p151"])), together)


def test_studies_that_the_model_cannot_read_are_refused(cohort, model, study):
    with pytest.raises(InputError, match="has none of the"):
        model.predict(
            study(genotypes=None, markers=None, expression=cohort.expression.add_prefix("x", axis=0))
        )
    with pytest.raises(InputError, match="Normalise both in the same way"):
        model.predict(study(expression=cohort.expression - 20))


def test_newer_and_damaged_models_are_refused(model, study, tmp_path):
    document, path = model.document("model"), tmp_path / "model.json"
    for text, message in (
        (json.dumps(document | {"hpcnet_model_format": 99}), "Upgrade hpcnet"),
        (json.dumps(document | {"model": document["model"] | {"weight": 5}}), "damaged"),
        (json.dumps(document)[:500], "is not a model"),
    ):
        path.write_text(text)
        with pytest.raises(InputError, match=message):
            hpcnet.predict(path, study())


def test_another_file_is_not_overwritten(model, study, tmp_path):
    (tmp_path / "traits.tsv").write_text("sample\tsubtype\n")
    with pytest.raises(InputError, match="--force"):
        hpcnet.predict(model, study(), out=tmp_path / "traits.tsv")
    assert (tmp_path / "traits.tsv").read_text() == "sample\tsubtype\n"


@pytest.mark.parametrize(
    ("ours", "theirs", "relation"),
    [
        (("A", "G"), ("a", "g"), "same"),
        (("A", "G"), ("T", "C"), "same"),
        (("A", "T"), ("T", "A"), "swapped"),
        (("A", "G"), ("", "A"), "swapped"),
        (("A", "G"), ("A", "C"), "different"),
        (("A", "G"), ("", ""), "unnamed"),
        (("B", "A"), ("A", "B"), "swapped"),
        (("", ""), ("", ""), "same"),
    ],
)
def test_alleles_are_matched_by_name(ours, theirs, relation):
    assert allele_relation(ours, theirs) == relation
