"""Agreement with R/qtl, qtl2 and MatrixEQTL."""

import numpy as np
import pandas as pd
import pytest

import hpcnet


def reference(shared, name):
    return pd.read_csv(shared / "reference" / name, sep="\t", index_col=0)


def curves(study, genes, **options):
    result = hpcnet.scan(study, curves=genes, transform="none", workers=1, **options)
    return result.curves.pivot(index="marker", columns="gene", values="lod")


@pytest.mark.parametrize(("method", "tolerance"), [("hk", 0.001), ("em", 0.01)])
def test_listeria_agrees_with_scanone(shared, tmp_path, method, tolerance):
    study = hpcnet.import_study(tmp_path / "s.zarr", cross_file=shared / "crosses/rqtl/listeria.csv")
    expected = reference(shared, "listeria_lod.tsv")[f"lod_{method}"]
    found = curves(study, ["T264"], method=method)["T264"]
    np.testing.assert_allclose(found[expected.index], expected, atol=tolerance, rtol=0)


@pytest.mark.parametrize(("suffix", "tolerance"), [("", 0.001), ("_loco", 0.05)])
def test_iron_agrees_with_scan1_on_autosomes_and_x(shared, tmp_path, suffix, tolerance):
    study = hpcnet.import_study(tmp_path / "s.zarr", cross_file=shared / "crosses/rqtl2/iron/iron.yaml")
    expected = reference(shared, "iron_lod.tsv")[[f"liver{suffix}", f"spleen{suffix}"]]
    found = curves(study, ["liver", "spleen"], kinship=bool(suffix))
    np.testing.assert_allclose(found.loc[expected.index], expected, atol=tolerance, rtol=0)


def test_selfed_lines_agree_with_scan1(shared, tmp_path):
    study = hpcnet.import_study(tmp_path / "s.zarr", cross_file=shared / "crosses/rqtl2/grav2/grav2.yaml")
    expected = reference(shared, "grav2_lod.tsv")
    found = curves(study, list(expected.columns))
    np.testing.assert_allclose(found.loc[expected.index, expected.columns], expected, atol=0.001, rtol=0)


def test_all_pairs_agree_with_matrixeqtl(shared, tmp_path):
    names = {"genotypes": "SNP", "expression": "GE", "covariates": "Covariates"}
    names |= {"markers": "snpsloc", "genes": "geneloc"}
    files = {option: shared / "formats/matrixeqtl" / f"{name}.txt" for option, name in names.items()}
    study = hpcnet.import_study(tmp_path / "s.zarr", cross="population", **files)
    expected = reference(shared, "matrixeqtl_all_pairs.tsv").set_index("gene", append=True)
    found = hpcnet.scan(study, lod=0, all_pairs=True, transform="none").peaks.set_index(["marker", "gene"])
    assert len(found) == len(expected)
    np.testing.assert_allclose(
        found.loc[expected.index, ["t", "p", "q", "effect"]],
        expected[["statistic", "pvalue", "FDR", "beta"]],
        rtol=1e-4,
    )


def test_known_yeast_eqtls_are_cis_and_no_sample_is_accused(shared, tmp_path):
    folder = shared / "yeast_brem2005"
    files = {
        name: next(folder.glob(f"{name}.tsv*")) for name in ("genotypes", "expression", "markers", "genes")
    }
    result = hpcnet.scan(hpcnet.import_study(tmp_path / "s.zarr", cross="haploid", **files))
    best = result.peaks.drop_duplicates("gene").set_index("name")
    assert best.loc[["LEU2", "URA3", "AMN1", "HO"], "cis"].all()
    assert result.record["swap_check_eqtls"] > 100
    assert result.swaps.empty
