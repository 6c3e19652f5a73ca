"""Export to networkx, GraphML and SIF."""

from xml.etree import ElementTree

import networkx
import pandas as pd
import pytest
from click.testing import CliRunner

import hpcnet
from hpcnet.cli.main import main
from hpcnet.errors import InputError
from tests.report.runs import EDGES, MARKUP, NAMES, written_network


def test_the_graph_has_every_node_and_the_consensus(written):
    graph = written.to_networkx()
    assert list(graph) == list(NAMES)
    assert list(graph.edges) == [("g1", "g2"), ("g1", "007"), ("g1", "NA"), ("g2", "g5")]
    assert graph.edges["g2", "g5"] == {"score": 0.6, "weight": 0.3, "interaction": "activates"}
    position = {"chrom": "2", "start": 3e6, "end": 3e6 + 999}
    assert graph.nodes["g1"] == {"name": "LEU2", "kind": "gene", "identifier": "g1", **position}
    assert graph.nodes["007"]["name"] == "007"
    assert written.to_networkx(threshold=0.3).number_of_edges() == 5


def test_graphml_reads_back_with_one_type_an_attribute(written, tmp_path):
    path = hpcnet.export(written.folder, tmp_path / "network.GraphML")
    graph = networkx.read_graphml(path)
    assert graph.is_directed() and graph.nodes["NA"]["name"] == MARKUP
    assert dict(graph.nodes.items()) == dict(written.to_networkx().nodes.items())
    assert dict(graph.edges.items()) == dict(written.to_networkx().edges.items())
    keys = [key.attrib for key in ElementTree.parse(path).findall("{*}key")]
    assert len({key["id"] for key in keys}) == len(keys)
    types = {key["attr.name"]: key["attr.type"] for key in keys}
    assert (types["score"], types["name"], types["chrom"]) == ("double", "string", "string")


@pytest.mark.parametrize("command", ["network", "correlation", "sem", "phenotype"])
def test_real_runs_export(real_runs, command, tmp_path):
    result = real_runs[command]
    edges = result.edges if command == "phenotype" else result.consensus
    graph = networkx.read_graphml(result.export(tmp_path / "network.graphml"))
    scores = edges.set_index(["source", "target"])["score"].to_dict()
    assert scores and networkx.get_edge_attributes(graph, "score") == scores
    assert all(kind in ("gene", "marker", "trait") for _, kind in graph.nodes(data="kind"))


def test_sif_from_the_command_line(written, tmp_path):
    path = tmp_path / "network.sif"
    assert (
        CliRunner().invoke(main, ["export", str(written.folder), str(path), "--threshold", "0.9"]).exit_code
        == 0
    )
    assert path.read_text() == "g1\tactivates\tg2\ng1\trepresses\t007\n"


def test_what_cannot_be_exported_is_refused(named_study, written, real_runs, tmp_path):
    with pytest.raises(InputError, match=r"\.graphml or \.sif"):
        written.export(tmp_path / "network.tsv")
    with pytest.raises(InputError, match="has no network"):
        real_runs["scan"].export(tmp_path / "network.sif")
    odd = EDGES[:1].assign(target="a\tb\x01")
    nodes = pd.DataFrame({"node": ["g1", "a\tb\x01"], "kind": "gene"})
    result = written_network(named_study, None, nodes=nodes, edges=odd, consensus=odd)
    for ending, message in (("sif", "tab or line break"), ("graphml", "control character")):
        with pytest.raises(InputError, match=message):
            result.export(tmp_path / f"network.{ending}")
    assert not list(tmp_path.iterdir())
