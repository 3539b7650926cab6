import io
from itertools import groupby
from xml.etree import ElementTree

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib import pyplot
from scipy.spatial.distance import pdist

import dask_diffhub as dh
from dask_diffhub.comparison.answer import answer_of
from dask_diffhub.report import candidates
from dask_diffhub.report.figures.layout import layout
from dask_diffhub.report.network import graphml
from dask_diffhub.report.residuals import partial_residuals
from dask_diffhub.report.samples import groups_of
from tests.report import results

KINDS = ["network", "groups", "expression", "hubs", "edges", "heatmap", "qq", "residuals"]


@pytest.fixture(autouse=True)
def without_windows():
    pyplot.switch_backend("agg")
    yield
    pyplot.close("all")


def findings(result):
    return answer_of(result).main


def test_heat_map_and_quantiles_agree_with_the_matrices():
    result = results.example()
    heat = candidates.heat_map(findings(result))
    assert result["node"].values[heat.genes[0]] == "gene07"
    np.testing.assert_allclose(heat.z, result["z"].values[np.ix_(heat.genes, heat.genes)])
    points = candidates.quantiles(findings(result))
    np.testing.assert_allclose(10 ** -points["observed"], result["p_value"].values[points["a"], points["b"]])
    np.testing.assert_allclose(10 ** -points["expected"].iloc[[0, -1]], [0.5 / 780, 779.5 / 780])
    assert points["listed"].sum() == len(dh.edges(result))


def test_a_hub_is_shown_with_the_unlisted_edges_behind_its_bound():
    result = results.example()
    none_listed = result.assign(edge_p_fwer=result["edge_p_fwer"] * 0 + 1)
    shown = candidates.shown_edges(findings(none_listed), most=1)
    assert set(shown["kind"]) == {candidates.UNLISTED}
    assert (shown[["node_a", "node_b"]] == "gene07").sum().sum() == dh.hub_test(result).degree_bound
    columns = ["node_a", "node_b", "lower", "upper", "p_value"]
    pd.testing.assert_frame_equal(shown[columns].head(1), dh.edges(result)[columns].head(1))


def test_residuals_take_out_a_common_cause():
    x, y = results.star()
    result = results.infer(x, y, draws=0)
    assert np.corrcoef(y[:, 1], y[:, 2])[0, 1] > 0.2
    through_hub, direct = partial_residuals(
        groups_of(story := answer_of(result), story.main), np.array([[1, 2], [0, 1]])
    )
    assert through_hub.controls[0] == 0
    assert np.abs([np.corrcoef(own)[0, 1] for own in through_hub.groups]).max() < 0.15
    np.testing.assert_allclose([np.corrcoef(own)[0, 1] for own in direct.groups], [0, 0.35], atol=0.15)
    design = np.column_stack([np.ones(len(y)), y[:, through_hub.controls]])
    expected = y[:, 1] - design @ np.linalg.lstsq(design, y[:, 1])[0]
    np.testing.assert_allclose(through_hub.groups[1][0], expected, atol=0.01)


@given(st.sets(st.tuples(st.integers(0, 15), st.integers(16, 30)), max_size=30))
def test_layout_gives_each_gene_a_place_of_its_own(pairs):
    places = layout(pd.DataFrame(sorted(pairs), columns=["a", "b"]))
    assert set(places.index) == {gene for pair in pairs for gene in pair}
    assert pdist(places[["x", "y"]].to_numpy(float)).min(initial=1) > 0.05


@pytest.mark.parametrize("kind", KINDS)
def test_figures_draw_names_as_text(kind):
    figure = dh.plot(results.awkward(), kind)
    figure.set_layout_engine("none")
    figure.savefig(io.BytesIO(), format="png", dpi=30)
    assert figure.axes[0].has_data()


@pytest.mark.parametrize("kind", ["network", "edges", "residuals"])
@pytest.mark.parametrize("result", [results.unchanged, results.binary])
def test_figures_without_findings_or_partial_correlations(result, kind):
    assert dh.plot(result(), kind).axes[0].has_data()


def test_figures_of_correlations_show_the_tables_numbers():
    result = results.both_targets().coexpression
    module, edge = dh.modules(result).iloc[1], dh.edges(result).iloc[0]
    drawn = dh.plot(result, "module", module=module["module"]).axes[1].images[0].get_array()
    assert drawn[np.triu_indices(module["size"], 1)].mean() == pytest.approx(module["r_y"], abs=1e-5)
    assert dh.plot(result, "residuals").axes[1].get_title() == f"Y, r = {edge['r_y']:.2f}"
    with pytest.raises(dh.InputError, match="module must be one of"):
        dh.plot(result, "module", module="M99")


def test_both_groups_are_drawn_on_one_layout_with_the_direct_changes_marked():
    comparison = results.both_targets()
    edges, direct = (dh.edges(own) for own in (comparison.coexpression, comparison.direct))
    gene = edges.merge(direct, on=["node_a", "node_b"])["node_a"][0]
    own = edges[(edges[["node_a", "node_b"]] == gene).any(axis=1)]
    figure = dh.plot(comparison, "groups", gene=gene)
    in_x, in_y = (ax.collections[0] for ax in figure.axes)
    np.testing.assert_array_equal(in_x.get_segments(), in_y.get_segments())
    grew = np.greater(in_y.get_linewidths(), in_x.get_linewidths())[: len(own)]
    assert grew.tolist() == (own["r_y"].abs() > own["r_x"].abs()).tolist()
    assert [ax.get_title() for ax in figure.axes] == ["X", "Y"]
    assert "shown to be direct" in [text.get_text() for text in figure.legends[0].texts]
    module = dh.modules(comparison.coexpression).iloc[0]
    labels = dh.plot(comparison, "groups", module=module["module"]).axes[0].texts
    assert [text.get_text() for text in labels] == module["genes"]


def test_figures_show_the_findings_in_given_axes():
    result = results.example()
    figure, (left, right) = pyplot.subplots(1, 2)
    assert dh.plot(result, "network", ax=left) is dh.plot(result, "hubs", ax=right) is figure
    edges = dh.edges(result)
    assert {text.get_text() for text in left.texts} >= {*edges["node_a"], *edges["node_b"]}
    legend = [text.get_text() for text in left.get_legend().texts]
    assert {*(edges["change"] + " in treated"), "hub"} == set(legend) - {candidates.UNLISTED}
    assert right.patches[0].get_width() == dh.hub_test(result).degree_bound


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kind": "pie"}, "kind must be one of"),
        ({"kind": "residuals", "pair": ("gene07", "gene7")}, "no gene gene7. Close: gene"),
        ({"kind": "residuals", "pair": "gene07"}, "two different genes"),
        ({"pair": ("gene07", "gene02")}, "pair is for"),
        ({"kind": "groups", "gene": "gene7"}, "gene: the result has no gene gene7"),
        ({"kind": "qq", "gene": "gene07"}, "gene is for kind='network' or"),
        ({"alpha": 5}, "alpha"),
    ],
)
def test_figures_refuse_bad_options(options, message):
    with pytest.raises(dh.InputError, match=message):
        dh.plot(results.example(), **options)


def test_graph_holds_the_edges_and_the_hubs():
    result = results.example()
    graph, edges = dh.to_networkx(result), dh.edges(result)
    assert graph.number_of_edges() == len(edges)
    for edge in edges.itertuples():
        assert graph.edges[edge.node_a, edge.node_b]["delta"] == edge.delta
    assert [gene for gene, hub in graph.nodes(data="hub") if hub] == ["gene07"]
    assert nx.utils.graphs_equal(
        nx.Graph(nx.parse_graphml(graphml([findings(result)])).edges(data=True)),
        nx.Graph(graph.edges(data=True)),
    )


def test_graphml_keeps_names_as_far_as_xml_can():
    graph = nx.parse_graphml(graphml([findings(results.awkward())]))
    assert set(graph) >= {name.replace("\x07", "\\x07") for name in results.AWKWARD[:7]}
    assert all(name == gene for gene, name in graph.nodes(data="name"))


def test_graphml_has_the_graphs_own_attributes_before_the_edges():
    graph = ElementTree.fromstring(graphml([findings(results.example())])).find("{*}graph")
    assert [tag for tag, _ in groupby(child.tag.rpartition("}")[2] for child in graph)] == [
        "data",
        "node",
        "edge",
    ]
