import networkx
import numpy as np
import pytest

from hpcnet.errors import InputError
from hpcnet.simulate.scenarios import simulate_scenario


@pytest.mark.parametrize("cyclic", [False, True])
def test_the_data_solve_the_true_equations(cyclic):
    truth = simulate_scenario("structural", genes=40, samples=400, cyclic=cyclic, edges=2, noise=0.25)
    graph = networkx.from_pandas_edgelist(truth.true_edges, edge_attr=True, create_using=networkx.DiGraph)
    graph.add_nodes_from(truth.expression.index)
    assert graph.number_of_edges() == 80 and not networkx.number_of_selfloops(graph)
    assert networkx.is_directed_acyclic_graph(graph) != cyclic
    assert truth.true_edges["weight"].abs().between(0.5, 1).all()
    B, Y = networkx.to_numpy_array(graph, truth.expression.index).T, truth.expression.to_numpy()
    X = truth.genotypes.loc[truth.true_eqtl["marker"]].to_numpy()
    assert np.var(Y - B @ Y - X) == pytest.approx(0.25, rel=0.05)
    assert np.bincount(X.ravel()) / X.size == pytest.approx([0.25, 0.5, 0.25], abs=0.02)


@pytest.mark.parametrize("settings", [{"edges": 20}, {"noise": 0}])
def test_impossible_settings_are_refused(settings):
    with pytest.raises(InputError, match=next(iter(settings))):
        simulate_scenario("structural", **settings)
