import re

import numpy as np
import pytest
from scipy.signal import lfilter

import dask_diffhub as dh
from dask_diffhub.data.study import check_study, from_groups
from dask_diffhub.preprocessing import donors
from dask_diffhub.preprocessing.prepare import prepare
from dask_diffhub.settings import settings_from
from tests.samples import chain, named


def run(study, **options):
    return prepare(check_study(study), settings_from(**options))


def clustered(count, size, effect=0.7, seed=0, shared=False):
    """`count` clusters of `size` samples in each group, in no order, and each sample's cluster."""
    rng = np.random.default_rng(seed)
    labels = [rng.permutation(count * size) % count + start for start in (0, 0 if shared else count)]
    effects = effect * rng.standard_normal((2 * count, 10))
    return from_groups(*(chain(rng, len(own), 10) + effects[own] for own in labels)), np.concatenate(labels)


def advice(study):
    """The option that the refusal advises, as Python would take it."""
    with pytest.raises(dh.InputError) as refusal:
        run(study)
    option, value = re.search(r"\((blocks|categorical)=('?\w[\w.]*'?)\)", str(refusal.value)).groups()
    return {option: int(value) if value.isdecimal() else value.strip("'")}


@pytest.mark.parametrize("heading", ["sample_id", "orig.ident", "V3"])
@pytest.mark.parametrize(("count", "size", "option"), [(3, 40, "categorical"), (15, 3, "blocks")])
@pytest.mark.parametrize("coding", ["text", "numbers", "numbered within groups"])
def test_donors_are_noticed_under_any_heading_and_the_advice_works(heading, count, size, option, coding):
    study, labels = clustered(count, size)
    values = {"text": np.char.mod("m%d", labels), "numbers": labels}.get(coding, labels % count)
    study = study.assign_coords({heading: ("sample", values)})
    assert advice(study) == {option: heading}
    assert len(run(study, **advice(study)).nodes) == 10


def test_wells_are_noticed_by_their_names():
    study, labels = clustered(12, 4, effect=1.5)
    study = study.assign_coords(sample=[f"M{label}_well{row}" for row, label in enumerate(labels)])
    assert advice(study) == {"blocks": "name_prefix"}
    assert dh.infer(study, blocks="name_prefix", draws=0).attrs["freedom"] < 24


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(("count", "size"), [(2, 20), (5, 30), (12, 10)])
def test_a_factor_of_both_groups_is_no_donor_even_if_the_rows_are_sorted_by_it(seed, count, size):
    study, labels = clustered(count, size, 1.5, seed, shared=True)
    study = study.assign_coords(V3=("sample", labels))
    assert len(run(study.sortby("V3") if size >= 20 else study).nodes) == 10


def test_effects_that_agree_poorly_by_chance_are_no_donors(monkeypatch):
    study, labels = clustered(4, 12, shared=True)
    # Any two small groups can disagree this much.
    monkeypatch.setattr(donors, "_agreement", lambda *arguments: 0)
    assert len(run(study.assign_coords(V3=("sample", labels))).nodes) == 10


def test_nested_labels_are_no_donors_without_resemblance_or_as_kinds():
    study, labels = clustered(4, 20, effect=0)
    assert len(run(study.assign_coords(sample_id=("sample", labels))).nodes) == 10
    study, labels = clustered(4, 20)
    assert len(run(study.assign_coords(cell_type=("sample", labels))).nodes) == 10
    assert len(run(study.assign_coords(PAM50=("sample", np.minimum(labels, 4)))).nodes) == 10


@pytest.mark.parametrize(("d", "error"), [(2, 0), (10, 0), (10, 0.01), (300, 0.01)])
def test_copies_under_other_names_are_refused(d, error):
    rng = np.random.default_rng(0)
    x, y = chain(rng, 30, d), chain(rng, 30, d)
    y = np.vstack([y, y[:10] + error * rng.standard_normal((10, d))])
    with pytest.raises(dh.InputError, match=r"Y has \d+ samples with the same values.*y3(\d) of y\1"):
        run(from_groups(*named([x, y])))


@pytest.mark.parametrize("d", [2, 4, 12])
@pytest.mark.parametrize("step", [1e-9, 0.1, 1, 2])
def test_rows_that_coincide_by_chance_are_no_copies(d, step):
    rng = np.random.default_rng(0)
    study = from_groups(*(np.round(chain(rng, 600, d, 0.9) / step) for _ in "xy"))
    assert len(run(study).nodes) == d


def test_shuffled_skewed_rows_are_no_time_series():
    rng = np.random.default_rng(0)
    x, y = (np.exp(chain(rng, 200, 8)) for _ in "xy")
    x[50:52] = 60 + rng.random((2, 8)) * 20
    assert len(run(from_groups(x, y)).nodes) == 8


@pytest.mark.parametrize("key", [lambda v: v[:, 3], lambda v: -v[:, 0], lambda v: v.sum(1)])
@pytest.mark.parametrize("skewed", [False, True])
def test_sorted_rows_are_no_time_series(key, skewed):
    rng = np.random.default_rng(0)
    groups = [(np.exp if skewed else np.asarray)(chain(rng, 300, 8, 0.95)) for _ in "xy"]
    assert len(run(from_groups(*(group[np.argsort(key(group))] for group in groups))).nodes) == 8


def test_a_series_with_a_clock_is_still_a_series_and_the_advised_blocks_fit():
    rng = np.random.default_rng(0)
    groups = [lfilter([1], [1, -0.7], chain(rng, n, 8), axis=0) for n in (400, 200)]
    study = from_groups(*groups).assign_coords(time=("sample", np.r_[:400, :200] / 3))
    assert advice(study) == {"blocks": 20}
    assert run(study, blocks=20).freedom < 30


@pytest.mark.parametrize(
    ("name", "reading", "transform"),
    [
        ("all_leukaemia", {}, None),
        ("all_leukaemia", {"group": "sex"}, None),
        ("gut_atlas", {"levels": ("lean", "obese")}, "clr"),
        ("gtex_muscle_sex", {}, None),
        ("tcga_brca_subtype", {}, None),
        ("thyroid_wide", {}, None),
    ],
)
def test_clinical_tables_need_no_flags(shared, name, reading, transform):
    study = dh.read(shared / "data" / name / "data.csv.gz", **{"group": "group"} | reading)
    assert (
        len(run(study, transform=transform).nodes)
        > (0.99 if study["expression"].min() else 0.7) * study.sizes["node"]
    )


@pytest.mark.parametrize("seed", range(10))
def test_the_extreme_samples_of_skewed_and_collinear_genes_are_no_copies(seed):
    groups = np.exp(2 * chain(np.random.default_rng(seed), 120, 8, 0.95)).reshape(2, 60, 8)
    assert len(run(from_groups(*groups)).nodes) == 8


def test_a_batch_in_many_short_stretches_is_no_time_series():
    rng = np.random.default_rng(0)
    batch = np.tile(np.repeat([0, 1, 2], 8), 10)
    values = chain(rng, 240, 10) + 2 * rng.standard_normal((3, 10))[batch]
    study = from_groups(values[:120], values[120:])
    with pytest.raises(dh.InputError, match="time series"):
        run(study)
    assert len(run(study.assign_coords(kit=("sample", batch))).nodes) == 10
