import numpy as np
import pandas as pd

import dask_diffhub as dh
from dask_diffhub.report.findings import Findings
from dask_diffhub.report.methods import methods, references
from dask_diffhub.report.verdict import left_out
from tests.report import results


def test_names_the_groups_the_edges_and_the_hub():
    result = results.example()
    text = dh.verdict(result)
    assert "treated (Y, 300 samples) with control (X, 300 samples) on 40 genes" in text
    assert "Took library_size as numbers about the samples" in text
    assert f"{len(dh.edges(result))} edges changed" in text
    assert "gene07 is a hub" in text
    assert f"it has at least {dh.hub_test(result).degree_bound} (95% confidence" in text
    assert "variance" not in text
    assert len(text.splitlines()) < 12


def test_says_that_finding_nothing_is_no_proof_and_what_could_be_found():
    text = dh.verdict(results.unchanged())
    assert "No single edge changed" in text
    assert "roughly 0.6 or more" in text
    assert "No hub was found" in text


def test_explains_a_bound_that_differs_from_the_list():
    result = results.example()
    bound = dh.hub_test(result).degree_bound
    one_edge = result.assign(edge_p_fwer=result["edge_p_fwer"].where(result["edge"] == 0, 1))
    assert f"whose bound is {bound}: the list and the bounds are separate tests" in dh.verdict(one_edge)


def test_warns_of_a_hub_whose_variance_changed_unless_scale_is_ignored():
    x, y = results.star(n=1000)
    assert "far from 1" in dh.verdict(results.infer(x, y))
    text = dh.verdict(results.infer(x, y, target="partial_correlation"))
    assert "by partial correlation" in text
    assert "0 is a hub" in text
    assert "far from 1" not in text


def test_does_not_call_uncorrected_edges_changed():
    assert "edges passed (uncorrected" in dh.verdict(results.example(), control="none")


def test_asks_for_more_draws_where_alpha_is_out_of_reach():
    assert "--draws 10000" in dh.verdict(results.awkward(), alpha=0.001)
    assert "--draws" not in dh.verdict(results.awkward(), alpha=0.01)


def test_binary_data_and_pairs_without_an_estimate():
    result = results.binary().assign_attrs(not_estimable={"too few samples": 3})
    text = dh.verdict(result)
    assert "as binary data" in text
    assert "higher in Y" in text
    assert "Could not estimate 3 pairs" in text


def test_names_what_was_left_out_in_few_words():
    x, y = (pd.DataFrame(group).add_prefix("g") for group in results.star(n=40))
    assert "Left out 1 gene: g9 (constant in X)" in dh.verdict(results.infer(x.assign(g9=1.0), y, draws=0))
    many = [{"kind": "gene", "name": f"g{i}", "reason": f"a copy of h{i}"} for i in range(1000)]
    (line,) = left_out(many)
    assert line.startswith("Left out 1,000 genes")
    assert line.endswith("996 more for other reasons.")


def test_keeps_control_characters_from_the_terminal():
    result = results.unchanged().assign_attrs(y="\x1b[2Jtreated")
    assert "\x1b" not in dh.verdict(result)


def test_methods_state_and_cite_what_was_used():
    paragraph = methods(Findings.of(results.example(), 0.1, 6, "fdr"))
    for fact in ("counts per million", "false discovery rate of 0.1", "90%", "exceeded 6", dh.__version__):
        assert fact in paragraph
    cited = [reference.split()[0] for reference in references(paragraph)]
    assert np.array_equal(cited, ["Benjamini", "Chernozhukov", "Zhou"])


def test_the_methods_of_binary_data_do_not_speak_of_genes():
    paragraph = methods(Findings.of(results.binary(), 0.05, 4, None))
    assert "networks of 7 variables" in paragraph
    assert "gene" not in paragraph
