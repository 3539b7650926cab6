import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from dask_diffhub import InputError, read
from dask_diffhub.data.study import split_by
from tests.data.tables import counts, gene_rows, labelled, left_out, metadata, notes, refusal, save


def nodes(study):
    return study["node"].values.tolist()


def ensembl_table():
    table = gene_rows(counts()).rename_axis("symbol").reset_index()
    return table.set_axis(pd.Index([f"ENSG0000{n}.{n + 3}" for n in range(5)], name="gene_id"))


@pytest.mark.parametrize(
    "genes",
    [
        ["ENSG00001", "ENSG00002"],
        ["ENSG00002.1", "ENSG00001.4"],
        ["HLA-A", "NA"],
        ["hla.a", "ENSG00002"],
        "HLA-A, NA",
    ],
)
def test_a_gene_list_of_symbols_or_ids(genes):
    study = read(ensembl_table(), metadata=metadata(), genes=genes)
    assert nodes(study) == ["ENSG00001.4", "ENSG00002.5"]
    np.testing.assert_array_equal(study["library_size"], counts().sum(axis=1))


@pytest.mark.parametrize(
    "text", ["MYC\nNA\n\nXIST\n", "MYC,NA,XIST", 'chromosome,gene\n8,"MYC"\n1,NA\nX,XIST\n']
)
def test_a_gene_list_in_a_file(tmp_path, text):
    study = read(ensembl_table(), metadata=metadata(), genes=save(tmp_path, text), gene_column="symbol")
    assert nodes(study) == ["NA", "MYC"]
    assert left_out(study) == {"XIST": "listed but not in the data"}


def test_a_gene_list_that_finds_nothing():
    assert "none of the listed names (A, B)" in refusal(labelled(), genes=["A", "B"])


def cells():
    """Counts of 240 cells from 12 donors. V0 and V1 vary in T cells, V2 and V3 in B cells."""
    rng = np.random.default_rng(0)
    cell = np.arange(240)
    obs = pd.DataFrame({"donor": [f"D{d:02}" for d in cell % 12], "kind": np.where(cell < 120, "T", "B")})
    obs = obs.assign(group=np.where(cell % 2, "ill", "well"), age=30 + cell % 12, stress=rng.random(240))
    means = pd.DataFrame({"V0": 30.0, "V1": 30.0, "V2": 30.0, "V3": 30.0, "HIGH": 9000.0, "RARE": 0.05}, cell)
    means.iloc[:120, :2] *= rng.lognormal(size=(120, 2))
    means.iloc[120:, 2:4] *= rng.lognormal(size=(120, 2))
    values = rng.poisson(means * rng.uniform(0.5, 2, size=(240, 1)))
    return obs.rename("c{}".format), pd.DataFrame(values, columns=means.columns).rename("c{}".format)


@pytest.fixture(params=["table", "sparse"])
def source(request):
    obs, values = cells()
    if request.param == "table":
        return obs.join(values)
    anndata = pytest.importorskip("anndata")
    return anndata.AnnData(
        sparse.csr_matrix(values.to_numpy()), obs=obs, var=pd.DataFrame(index=values.columns)
    )


def test_most_variable_counts_are_not_the_most_abundant(source):
    assert nodes(read(source, group="group", annotations="stress", most_variable=4)) == [
        "V0",
        "V1",
        "V2",
        "V3",
    ]


def test_min_detected(source):
    study = read(source, group="group", annotations="stress", min_detected=0.5)
    assert nodes(study) == ["V0", "V1", "V2", "V3", "HIGH"]
    assert "5 of 6 genes" in notes(study)


@given(st.permutations(range(12)), st.permutations(range(5)))
def test_selection_sees_neither_labels_nor_order(shuffle, order):
    table = labelled()
    other = table.iloc[:, 1:].iloc[::-1, order].assign(group=table["group"].to_numpy()[shuffle])
    expected = set(table.iloc[:, 1:].var().nlargest(3).index)
    assert set(nodes(read(other, group="group", most_variable=3))) == expected


def test_sum_by_donor_within_cell_type(source):
    obs, values = cells()
    study = read(source, group="group", sum_by="donor", by="kind", annotations="stress", genes=["V0", "V1"])
    for kind, part in split_by(study, "kind").items():
        chosen = obs["kind"] == kind
        sums = values[chosen].groupby(obs["donor"]).sum()
        assert part["sample"].values.tolist() == list(sums.index)
        np.testing.assert_array_equal(part["expression"], sums[["V0", "V1"]])
        np.testing.assert_array_equal(part["library_size"], sums.sum(axis=1))
        np.testing.assert_allclose(part["stress"], obs[chosen].groupby("donor")["stress"].mean())
        assert part["age"].values.tolist() == list(range(30, 42))
        assert set(part["cell_count"].values) == {10}


def test_a_donor_in_both_groups_is_summed_in_each(source):
    study = read(source, group="kind", sum_by="donor")
    assert study.sizes["sample"] == 24
    assert "--blocks donor" in notes(study)


def test_what_cannot_be_summed(source):
    assert "kind differs among the cells" in refusal(source, sum_by="donor", annotations="kind")
    assert "negative values" in refusal(labelled(-counts()).assign(donor="D"), sum_by="donor")


def test_each_stratum_gets_the_genes_that_it_would_get_alone(source):
    options = {"group": "group", "annotations": "stress", "most_variable": 2}
    parts = split_by(read(source, by="kind", **options), "kind")
    assert {kind: nodes(part) for kind, part in parts.items()} == {"B": ["V2", "V3"], "T": ["V0", "V1"]}
    xr.testing.assert_equal(parts["T"], read(source, where={"kind": "T"}, **options))


def test_split_by_lists_samples_without_a_stratum_and_refuses_the_group():
    study = read(labelled().assign(tissue=["Lung"] * 6 + ["Liver"] * 5 + [None]), group="group")
    parts = split_by(study, "tissue")
    assert list(parts) == ["Liver", "Lung"]
    assert left_out(parts["Liver"]) == {"S11": "no tissue"}
    with pytest.raises(InputError, match="more than one group"):
        split_by(study, "group")


def test_library_sizes_in_the_metadata_replace_the_panels_totals():
    table = pd.DataFrame(np.arange(12.0).reshape(4, 3) ** 2, list("abcd"), ["g1", "g2", "g3"])
    samples = pd.DataFrame({"group": list("xxyy"), "library_size": [1e6, 2e6, 3e6, 4e6]}, table.index)
    assert read(table, metadata=samples, group="group")["library_size"].values.tolist() == [
        1e6,
        2e6,
        3e6,
        4e6,
    ]
    samples.loc["c", "library_size"] = np.nan
    with pytest.raises(InputError, match="library_size is missing for c"):
        read(table, metadata=samples, group="group")
