import numpy as np
import pandas as pd
import pytest

import dask_diffhub as dh
from dask_diffhub.comparison.answer import answer_of
from dask_diffhub.report.methods import decisions, methods, references
from dask_diffhub.report.nouns import node_noun, reworded
from dask_diffhub.report.wording import left_out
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
    assert len(text.split("\n\n")[1].splitlines()) < 8


def test_says_that_finding_nothing_is_no_proof_and_what_could_be_found():
    text = dh.verdict(results.unchanged())
    assert "No single edge changed" in text
    assert "does not show that the networks are the same" in text
    assert "roughly 0.5 or more" in text
    assert "--target correlation" in text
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


def methods_text(result, **question):
    return " ".join(methods(answer_of(result, **question)))


def test_methods_state_and_cite_what_was_used():
    story = answer_of(results.example(), alpha=0.1, k=6, control="fdr")
    paragraphs, attrs = [*methods(story), decisions(story, 6)], story.main.attrs
    facts = (
        "counts per million",
        "rate of 0.1",
        "90%",
        "exceeded 6",
        dh.__version__,
        attrs["method_description"],
    )
    assert [fact for fact in facts if fact not in " ".join(paragraphs)] == []
    assert [reference.split()[0] for reference in references(story, paragraphs)] == ["Benjamini", "Zhou"]


def test_methods_hold_what_was_done_to_the_data():
    table = results.star_table(n=60).assign(flat=1.0, tissue="Lung", age=np.arange(120) * 7 % 50)
    table.loc[3, "g2"] = 1e4
    study = dh.read(table, group="group", annotations="age")
    with pytest.warns(dh.InputWarning):
        comparison = dh.compare(study, by="tissue", covariates="age", edges=["g0"], draws=0)
    text = methods_text(comparison.strata["Lung"])
    for fact in ("Capped 1 wild value", "flat (constant", "tissue = Lung", "age", "of 9 pairs"):
        assert fact in text
    assert "--" not in text


def test_methods_keep_a_notes_facts_and_drop_its_advice():
    notes = [
        "Thinned. Most keep 78% (--no-equalize-counts keeps all).",
        "Centred. --no-within-blocks would not.",
    ]
    assert "Thinned. Most keep 78%. Centred." in methods_text(results.example().assign_attrs(notes=notes))


def test_where_little_could_be_tested_that_comes_first():
    result = results.binary().assign_attrs(not_estimable={"too few samples": 16})
    assert dh.verdict(result).split("\n\n")[1].startswith("Only 23.8% of the 21 pairs could be tested")
    assert "of 5 pairs" in methods_text(result)


def test_binary_data_are_not_called_genes():
    text = methods_text(results.binary()) + dh.verdict(results.binary())
    assert "on 7 variables" in text
    assert "gene" not in text


@pytest.mark.parametrize(
    ("names", "noun"),
    [
        ("TP53 EGFR HLA-DRB1 KIT C1orf112", "gene"),
        ("Actb Gapdh Trp53 mt-Co1 2810417H13Rik", "gene"),
        ("ENSG00000141510.11 1007_s_at ILMN_1343291 7157", "gene"),
        ("Obama Clinton Akaka Kerry", "variable"),
        ("Precentral_L Precentral_R Frontal_Sup_L", "variable"),
        ("praf pmek plcg PIP2 p44/42", "variable"),
        ("Q1 Q2 Q3 OTU17", "variable"),
    ],
)
def test_only_what_is_named_like_genes_is_called_genes(names, noun):
    assert node_noun(np.array(names.split()), "gene") == noun


def test_the_verdict_on_other_variables_does_not_speak_of_genes():
    table = results.star_table([f"region {letter}" for letter in "abcdefghij"], n=200)
    text = str(dh.compare(dh.read(table, group="group"), draws=100, workers=1))
    assert "on 10 variables" in text
    assert "gene" not in text
    assert reworded("1 gene of genes.csv (--genes).", "variable") == "1 variable of genes.csv (--genes)."


def test_a_finding_without_an_overall_difference_is_called_weak():
    result = results.example().assign(p_global=0.3)
    assert "but a narrower test below does" in dh.verdict(result)


def test_both_targets_make_one_story_from_wide_to_narrow():
    comparison = results.both_targets()
    text, found = str(comparison), [dh.edges(own) for own in (comparison.coexpression, comparison.direct)]
    both = len(found[0].merge(found[1], on=["node_a", "node_b"]))
    assert 0 < both < len(found[0])
    steps = [
        "The networks differ",
        "modules of co-expressed genes changed (the chance of any false one is at most 5%)",
        "most like planted",
        "The correlations of",
        f"{len(found[0])} correlations changed",
        "Direct edges",
        f"{both} of the {len(found[0])} changed correlations",
        "does not mean indirect",
        "its own 5%",
    ]
    places = [text.index(step) for step in steps]
    assert places == sorted(places)
    assert "You could try" not in text


def test_a_list_that_outruns_the_stored_candidates_is_a_lower_bound(monkeypatch):
    monkeypatch.setattr("dask_diffhub.report.findings.MOST_TABLE_ROWS", 4)
    result = results.both_targets().coexpression.isel(edge=slice(10)).assign_attrs(candidate_level=1e-9)
    findings = answer_of(result, control="fdr").main
    assert (len(findings.edges), sum(findings.changes.values())) == (4, 10)
    assert "At least 10 correlations changed" in dh.verdict(result, control="fdr")
