import numpy as np
import pandas as pd
import pytest

from hpcnet import InputError

from .helpers import assert_same, calls, dropped, f2, frame, gametes, linkage_map


def coded(genotypes, codes):
    return genotypes.map(dict(enumerate(codes)).get)


@pytest.mark.parametrize(
    ("codes", "missing"),
    [
        ((0, 1, 2), -9),
        ((0, 1, 2), -1),
        ((0, 1, 2), 9),
        (("0.0", "1.0", "2.0"), ""),
        ((1, 2, 3), "NA"),
        ("AHB", "-"),
        ("ahb", "U"),
        ("BHD", "U"),
        (("AA", "AB", "BB"), "NoCall"),
        (("BB", "SB", "SS"), "--"),
        (("0/0", "1|0", "1/1"), "./."),
        (("A A", "A G", "G G"), "N"),
    ],
)
def test_every_coding_gives_the_same_calls(load, write, codes, missing):
    table, expected = coded(f2(), codes).astype(object), f2()
    table.iloc[3, 4], expected.iloc[3, 4] = missing, -1
    study = load(genotypes=write(table.to_csv()), markers=linkage_map())
    assert study.cross == "f2"
    assert_same(calls(study), expected)
    assert (study.markers["counted_allele"] != "").all()


@pytest.mark.parametrize("codes", [(0, 1), (1, 2), (0, 2), (-1, 1), "AB", "AH", ("BY", "RM"), (4, 7)])
def test_a_two_class_design_takes_any_two_codes(load, codes):
    origin = frame(gametes(np.random.default_rng(0), 100), "m")
    study = load(genotypes=coded(origin, codes), cross="haploid")
    assert_same(calls(study), origin)
    assert set(study.markers["counted_allele"]) == {str(codes[1]).replace("H", "B")}


def test_nucleotides_are_counted_marker_by_marker(load):
    table = frame([["AA", "AG", "GG", "NN"], ["T/T", "Y", "CC", "TC"], ["AC", "AG", "AA", "AA"]], "m")
    study = load(genotypes=table)
    assert calls(study).to_numpy().tolist() == [[0, 1, 2, -1], [2, 1, 0, 1]]
    assert study.markers[["counted_allele", "other_allele"]].to_numpy().tolist() == [["G", "A"], ["T", "C"]]
    assert dropped(study.dropped) == {"m2": "more than two alleles"}


@pytest.mark.parametrize(
    ("row", "cross", "message"),
    [
        ([0, 1, 2, 3], None, "ambiguous"),
        ([-1, 0, 1, 1], None, "ambiguous"),
        ([0, 1, 2, 5], None, "ambiguous"),
        ([1, 2, 2, 1], "f2", "ambiguous"),
        (["A", "B", "C", "A"], None, "ambiguous"),
        (["N", "H", "C", "H"], None, "may be a genotype or no call"),
        (["AA", "Aa", "aa", "AA"], None, "letter case"),
        ([0.5, 1, 2, 3.5], None, "sample s3: 3.5 is not a dosage"),
        ([0, 1, 2, 1], "riself", "three genotypes"),
    ],
)
def test_doubtful_codes_are_refused(load, row, cross, message):
    with pytest.raises(InputError, match=message):
        load(genotypes=frame([row, row[::-1]], "m"), cross=cross)


def test_options_beat_the_guess(load):
    table = frame([[0, 1, 2, 3]], "m")
    assert list(load(genotypes=table, missing_genotype=0).genotypes[0]) == [-1, 0, 1, 2]
    assert list(load(genotypes=table, missing_genotype="3").genotypes[0]) == [0, 1, 2, -1]
    study = load(genotypes=frame([list("AHBH")], "m"), codes="B,H,A")
    assert (list(study.genotypes[0]), study.markers["counted_allele"].iloc[0]) == ([2, 1, 0, 1], "A")
    with pytest.raises(InputError, match="sample s3: the genotype '3'"):
        load(genotypes=table, codes=[0, 1, 2])


def test_a_missing_code_among_dosages_is_not_a_dosage(load):
    table = frame(np.random.default_rng(0).uniform(0, 2, (20, 30)), "m")
    table.iloc[2, 3] = -9
    assert np.argwhere(np.isnan(load(genotypes=table).dosages())).tolist() == [[2, 3]]


@pytest.mark.parametrize("seed", range(3))
def test_the_design_is_told_from_the_genotypes(load, seed):
    rng = np.random.default_rng(seed)
    haplotypes = (rng.random((90, 1)) * 0.4 + 0.1 > np.repeat(rng.random((9, 200)), 10, axis=0)).astype(int)
    designs = [
        ("f2", gametes(rng, 100) + gametes(rng, 100)),
        ("haploid", gametes(rng, 100)),
        ("riself", 2 * gametes(rng, 100, recombination=0.1 / 1.1)),
        ("risib", gametes(rng, 100, recombination=0.2 / 1.3) + 1),
        ("backcross", np.array(["A", "H"])[gametes(rng, 100)]),
        ("population", haplotypes[:, :100] + haplotypes[:, 100:]),
        ("population", rng.binomial(2, 0.5, (90, 100))),
    ]
    found = [load(genotypes=frame(table, "m"), markers=linkage_map()).cross for _, table in designs]
    assert found == [design for design, _ in designs]


@pytest.mark.parametrize(("codes", "stray", "cross"), [("BD", "H", "risib"), ((1, 2), 0, None)])
def test_a_rare_third_code_in_a_two_class_design_is_missing(load, codes, stray, cross):
    origin = frame(gametes(np.random.default_rng(0), 100), "m")
    table = coded(origin, codes)
    table.iloc[::3, 5], origin.iloc[::3, 5] = stray, -1
    assert_same(calls(load(genotypes=table, cross=cross)), origin)


def test_a_marker_that_is_heterozygous_in_every_f2_is_dropped(load):
    table = f2()
    table.loc["m7"] = 1
    study = load(genotypes=table, markers=linkage_map())
    assert dropped(study.dropped) == {"m7": "the same genotype in every sample"}
    assert_same(calls(study), table.drop("m7"))


def test_markers_that_count_the_other_parents_allele_are_turned(load):
    table, turned = f2(), ["m0", "m11", "m12", "m59"]
    table.loc[turned] = 2 - table.loc[turned]
    study = load(genotypes=table, markers=linkage_map(), cross="f2")
    assert_same(calls(study), f2())
    assert list(study.markers.index[study.markers["counted_allele"] == "A"]) == turned


def test_a_backcross_in_nucleotides_counts_the_donors_allele(load):
    rng = np.random.default_rng(0)
    origin = frame(gametes(rng, 100), "m")
    parents = [rng.choice(list("ACGT"), 2, replace=False) for _ in origin.index]
    rows = [
        [pair[0] + pair[call] for call in row] for pair, row in zip(parents, origin.to_numpy(), strict=True)
    ]
    study = load(genotypes=frame(rows, "m"), markers=linkage_map(), cross="backcross")
    assert_same(calls(study), origin)
    assert list(study.markers["counted_allele"]) == [pair[1] for pair in parents]


def test_markers_are_put_in_map_order(load):
    markers = pd.DataFrame(
        {"Chr": ["chrX", "chr10", "chr2", "chr2"], "pos": [1, 1, 90, 8]}, index=f2().index[:4]
    )
    study = load(genotypes=f2().iloc[:5], markers=markers, cross="f2")
    assert_same(calls(study), f2().iloc[[3, 2, 1, 0]])
    assert list(study.markers["chrom"]) == ["2", "2", "10", "X"]
    assert dropped(study.dropped) == {"m4": "no position on the map"}


def test_the_map_of_other_genotypes_is_refused(load):
    with pytest.raises(InputError, match="share no marker IDs"):
        load(genotypes=f2(), markers=linkage_map().rename(index="rs_{}".format))
    with pytest.raises(InputError, match="lacks 70 of the 90"):
        load(genotypes=f2(), markers=linkage_map().iloc[:20])
    shuffled = linkage_map().set_axis(np.random.default_rng(0).permutation(linkage_map().index))
    with pytest.raises(InputError, match="does not look like the map"):
        load(genotypes=f2(), markers=shuffled, cross="f2")
    with pytest.raises(InputError, match="Call the column cm"):
        load(genotypes=f2(), markers=linkage_map().rename(columns={"cm": "pos"}))


def test_a_third_code_that_ignores_linkage_is_not_a_dosage(load):
    rng = np.random.default_rng(0)
    origins = frame(gametes(rng, 80), "m")
    uncalled = rng.random(origins.shape) < 0.1
    study = load(genotypes=(origins + 1).mask(uncalled, 0), markers=linkage_map())
    assert_same(calls(study), origins.mask(uncalled, -1))


def test_a_cm_column_that_holds_no_cm(load):
    markers = linkage_map().assign(bp=lambda table: (table["cm"] * 2e6).round())
    assert load(genotypes=f2(), markers=markers.assign(cm=0)).markers["cm"].isna().all()
    with pytest.raises(InputError, match="not a position in cM"):
        load(genotypes=f2(), markers=markers.assign(cm=markers["bp"]))


def test_letters_with_the_ids_in_the_last_column(load, write):
    letters = coded(f2(30), "AHB")
    text = letters.assign(marker=letters.index).to_csv(index=False)
    assert_same(calls(load(genotypes=write(text))), f2(30))
