import json

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy import stats

import hpcnet
from hpcnet.cli.main import main
from hpcnet.simulate.scenarios import simulate_scenario
from hpcnet.simulate.scoring import average_precision

ZHU = {"method": "zhu", "seeds": 20, "factors": 0}


def pairs(edges):
    return set(zip(edges["source"], edges["target"], strict=True))


def known(*rows):
    return pd.DataFrame(list(rows), columns=["source", "target", "kind", "weight"][: len(rows[0])])


@pytest.fixture(scope="module")
def drawn():
    return simulate_scenario("bxd-strong", samples=120, genes=60, seed=2)


@pytest.fixture(scope="module")
def study(drawn, tmp_path_factory):
    """With gene names, missing values, and traits that follow g01."""
    rng = np.random.default_rng(0)
    weight = drawn.expression.loc["g01"] + rng.normal(0, 0.3, 120)
    traits = pd.DataFrame(
        {
            "weight": weight.mask(rng.random(120) < 0.1),
            "obese": np.where(weight > 0, "yes", "no"),
            "coat": rng.choice(["black", "agouti", "white"], 120),
        }
    )
    return hpcnet.import_study(
        tmp_path_factory.mktemp("network") / "study.zarr",
        genotypes=drawn.genotypes,
        expression=drawn.expression.mask(rng.random((60, 120)) < 0.03),
        markers=drawn.markers,
        genes=drawn.genes.assign(name=["Abc" + gene[1:] for gene in drawn.genes.index]),
        traits=traits,
        cross="f2",
    )


def test_the_command_writes_a_network_that_the_api_repeats(study, drawn, tmp_path):
    words = [
        "network",
        str(study.path),
        "--out",
        str(tmp_path),
        "--method",
        "zhu",
        "--seeds",
        "20",
        "--factors",
        "0",
    ]
    assert CliRunner().invoke(main, words, catch_exceptions=False).exit_code == 0
    net = hpcnet.open_run(tmp_path)
    assert list(net.edges.columns[:4]) == ["source", "target", "score", "weight"]
    assert net.edges["score"].is_monotonic_decreasing and net.consensus["score"].min() >= 0.3
    assert net.eqtl["lod"].min() >= 2.8 and net.eqtl["cis"].any()
    graph = net.to_networkx()
    assert (
        len(graph) == 60 and set(graph.edges) == pairs(net.consensus) and nx.is_directed_acyclic_graph(graph)
    )
    assert average_precision(net.edges, drawn.true_edges) > 0.5
    assert json.loads((tmp_path / "run.json").read_text())["agreement"]["correlation"] > 0.7
    pd.testing.assert_frame_equal(hpcnet.network(study, workers=1, **ZHU).edges, net.edges)


def test_more_seeds_add_to_a_run_and_another_threshold_only_reduces(study, tmp_path):
    hpcnet.network(study, out=tmp_path, **ZHU | {"seeds": 7})
    more = hpcnet.network(study, out=tmp_path, **ZHU)
    assert more.record["seeds_reused"] == 7
    pd.testing.assert_frame_equal(more.edges, hpcnet.network(study, **ZHU).edges)
    strict = hpcnet.network(study, out=tmp_path, threshold=0.9, **ZHU)
    assert strict.record["seeds_reused"] == 20 and pairs(strict.consensus) < pairs(more.consensus)
    with pytest.raises(hpcnet.InputError, match="--genetics was all and is now none"):
        hpcnet.network(study, out=tmp_path, genetics="none", **ZHU)


def test_the_cis_rule_holds_only_with_genetics(study):
    def breaches(net):
        cis = net.eqtl["gene"][net.eqtl["cis"] & (net.eqtl["lod"] >= 7)]
        return np.sum(net.edges["target"].isin(cis) & ~net.edges["source"].isin(cis))

    found = [breaches(hpcnet.network(study, genetics=genetics, **ZHU)) for genetics in ("all", "cis", "none")]
    assert found[:2] == [0, 0] and found[2] > 0


def test_genetics_raises_accuracy_on_the_papers_triples(tmp_path):
    precision = {"all": [], "none": []}
    for seed in (0, 1):
        simulated = hpcnet.simulate(tmp_path / str(seed), "triples", seed=seed)
        for genetics, seeds in (("all", 1000), ("none", 200)):
            net = hpcnet.network(simulated.study, genetics=genetics, **ZHU | {"seeds": seeds})
            precision[genetics].append(average_precision(net.edges, simulated.true_edges))
    assert np.mean(precision["all"]) >= max(0.33, np.mean(precision["none"]) + 0.1)


@pytest.mark.parametrize("method", ["zhu", "correlation"])
def test_known_edges_are_obeyed(study, method, tmp_path):
    settings = ZHU | {"method": method}
    free = hpcnet.network(study, **settings)
    best = free.edges.iloc[0]
    unlinked = next(
        (a, b)
        for a in study.genes.index
        for b in study.genes.index
        if a < b and (a, b) not in pairs(free.consensus)
    )
    path = tmp_path / "known.csv"
    path.write_text(
        "My edges\n\nFrom,To,Kind\n"
        f"{best.source},{best.target},Banned\n{unlinked[0].replace('g', 'ABC')},{unlinked[1]},REQUIRED\n"
    )
    net = hpcnet.network(study, known_edges=path, **settings)
    assert (best.source, best.target) not in pairs(net.edges) and unlinked in pairs(net.consensus)
    assert net.edges.iloc[0][["source", "target", "score", "known"]].tolist() == [*unlinked, 1, "required"]


def test_a_favoured_edge_gains_by_its_weight(study):
    weak = hpcnet.network(study, **ZHU).edges.query("prior > 0.02").iloc[-1]
    net = hpcnet.network(study, known_edges=known((weak.source, weak.target, "favored", 1e12)), **ZHU)
    assert weak.score < 0.2 and net.edges.query("known == 'favoured'")["score"].item() > 0.7


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (
            [("g01", "g02", "required"), ("g02", "g03", "required"), ("g03", "g01", "required")],
            "form a cycle",
        ),
        ([("g01", "g02", "required"), ("g01", "g02", "banned")], "listed twice"),
        ([("g01", "g02", "maybe")], "'maybe'.*required, banned, favoured"),
        ([("g01", "nope", "banned")], "'nope'"),
        ([("g01", "", "banned")], "no target"),
        ([("g01", "g01", "required")], "its own parent"),
        ([("g01", "g02", "favoured", -1)], "weight is -1"),
        ([("g01", "g02", "favoured", "much")], "much"),
        ([("g01", "weight", "required")], "weight is not a node"),
        ([(f"g0{i}", "g09", "required") for i in range(1, 5)], "4 parents of g09"),
        ([("g01", "g02")], "no column 'kind'"),
    ],
)
def test_bad_known_edges_are_refused_and_leave_nothing(study, rows, message, tmp_path):
    with pytest.raises(hpcnet.InputError, match=message):
        hpcnet.network(study, known_edges=known(*rows), out=tmp_path / "run", **ZHU)
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"method": "best"}, "zhu, correlation"),
        ({"genetics": "trans"}, "all, cis, none"),
        ({"seeds": 0}, "--seeds is 0"),
        ({"threshold": 30}, "from 0 to 1"),
        ({"threshold": 0.3, "fdr": 0.1}, "one of them"),
        ({"fdr": 0.1}, "needs probabilities"),
        ({"trait": "height"}, "weight, obese, coat"),
        ({"trait": "coat"}, "3 classes"),
        ({"only_genes": ["g01"]}, "two nodes"),
    ],
)
def test_bad_settings_are_refused(study, settings, message):
    with pytest.raises(hpcnet.InputError, match=message):
        hpcnet.network(study, **ZHU | settings)


@pytest.mark.parametrize("trait", ["Weight", "obese"])
def test_a_trait_is_joined_to_its_gene(study, trait):
    net = hpcnet.network(study, trait=trait, **ZHU)
    graph = net.to_networkx()
    assert graph.nodes[trait.lower()]["kind"] == "trait" and graph.to_undirected().has_edge(
        "g01", trait.lower()
    )


def test_correlation_is_pearsons_on_the_samples_that_have_both(study):
    net = hpcnet.network(study, method="correlation", factors=0, transform="none")
    expression = pd.DataFrame(study.expression[:].T, columns=study.genes.index)
    for edge in net.edges.iloc[::150].itertuples():
        r, p = stats.pearsonr(*expression[[edge.source, edge.target]].dropna().to_numpy(float).T)
        assert (edge.score, edge.weight, edge.p) == pytest.approx((abs(r), r, p), rel=1e-3)
    assert pairs(net.consensus) == {pair[::-1] for pair in pairs(net.edges[net.edges["q"] <= 0.05])}


@pytest.mark.parametrize("method", ["zhu", "correlation"])
def test_two_unrelated_genes_without_genotypes_give_an_empty_network(method, tmp_path):
    expression = pd.DataFrame(np.random.default_rng(0).normal(size=(2, 200)), ["a", "b"]).add_prefix("s")
    study = hpcnet.import_study(tmp_path / "study.zarr", expression=expression)
    hpcnet.network(study, method=method, out=tmp_path / "run")
    net = hpcnet.open_run(tmp_path / "run")
    assert net.consensus.empty and len(net.to_networkx()) == 2
    assert any("no genotypes" in notice for notice in net.record["notices"])


def import_shared(folder, path, cross, *names):
    files = {
        name: next(folder.glob(f"{name}.tsv*")) for name in ("genotypes", "expression", "markers", *names)
    }
    return hpcnet.import_study(path, cross=cross, **files)


def test_the_whole_yeast_cross(shared, tmp_path):
    study = import_shared(shared / "yeast_brem2005", tmp_path / "yeast.zarr", "haploid", "genes")
    net = hpcnet.network(study, method="zhu", seeds=20)
    assert {"LEU2", "URA3", "AMN1", "HO"} <= set(net.eqtl["name"][net.eqtl["cis"] & (net.eqtl["lod"] >= 7)])
    assert len(net.consensus) > 3000 and nx.is_directed_acyclic_graph(net.to_networkx())


def test_an_f2_with_missing_values_and_no_gene_positions(shared, tmp_path):
    study = import_shared(shared / "mouse_bxh_f2", tmp_path / "bxh.zarr", "f2", "traits")
    net = hpcnet.network(study, method="zhu", seeds=20, trait=["weight_g", "ab_fat"])
    assert any("cis is unknown" in notice for notice in net.record["notices"])
    assert (
        net.to_networkx().to_undirected().has_edge("weight_g", "ab_fat") and net.edges["causal"].notna().any()
    )
