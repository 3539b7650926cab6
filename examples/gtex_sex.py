"""The GTEx analysis of Zhou, Tan and Lu: which genes are hubs of the differences between the sexes?

Download the gene read counts, the sample attributes and the subject phenotypes from the GTEx portal, then:

    python examples/gtex_sex.py gene_reads.gct.gz SampleAttributesDS.txt SubjectPhenotypesDS.txt --out gtex

In each tissue, the paper takes the 40 protein-coding genes whose means differ most between the sexes, and
asks whether any has more than 4 changed edges. Its gene lists are not published. This script ranks genes by
Welch's t on log counts per million, so the panels, and therefore the hubs, need not be the paper's.

Each tissue is analysed twice. With the counts as they are, as in the paper, genes on Y are the hubs, since
females do not express them. By default such genes are left out and the others get equal counting noise.
"""

import argparse
import sys
import warnings

import numpy as np
import xarray as xr
from scipy.stats import ttest_ind

import dask_diffhub as dh
from dask_diffhub.cli.main import main as diffhub

TISSUES = ["Breast - Mammary Tissue", "Muscle - Skeletal"]
# For each way to analyse a tissue, its subfolder and the value of equalize_counts.
WAYS = {"counts_as_they_are": False, "equal_counting_noise": True}
SEXES = {"1": "male", "2": "female"}


def read_tissue(arguments: argparse.Namespace, tissue: str) -> xr.Dataset:
    study = dh.read(
        arguments.counts,
        metadata=[arguments.samples, arguments.subjects],
        where={"SMTSD": tissue},
        group="SEX",
        levels=tuple(SEXES),
        gene_column="Description",
        genes=arguments.candidates,
        repeated_genes="sum",
        # Low enough to keep the genes on Y, which only the males have.
        min_detected=0.25,
    )
    sex = np.array([SEXES[code] for code in study["group"].values], object)
    return study.assign_coords(group=("sample", sex)).assign_attrs(levels=list(SEXES.values()))


def most_sex_biased(study: xr.Dataset, count: int) -> xr.Dataset:
    """Unlike the selections of `dh.read`, this one sees the groups, though only through their means."""
    values = np.log2(1 + 1e6 * study["expression"] / study["library_size"]).values
    is_male = study["group"].values == "male"
    t = ttest_ind(values[is_male], values[~is_male], equal_var=False).statistic
    return study.isel(node=np.sort(np.argsort(-np.abs(t))[:count]))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    for name in ("counts", "samples", "subjects"):
        parser.add_argument(name)
    parser.add_argument("--out", required=True, help="gets a folder for each tissue and way")
    parser.add_argument("--tissue", action="append", help="a value of SMTSD; repeatable")
    parser.add_argument(
        "--candidates", help="a file of the genes to choose from, such as protein-coding ones"
    )
    parser.add_argument("--panel", type=int, default=40, help="how many genes to choose")
    parser.add_argument("--method", help="split is the paper's own estimator")
    arguments = parser.parse_args()
    # The verdicts say which genes were left out.
    warnings.simplefilter("ignore", dh.InputWarning)
    for tissue in arguments.tissue or TISSUES:
        folder = f"{arguments.out}/{tissue.replace(' - ', '_').replace(' ', '_')}"
        study = most_sex_biased(read_tissue(arguments, tissue), arguments.panel)
        options = {"transform": "log1p", "method": arguments.method}
        for way, equalize in WAYS.items():
            dh.infer(study, **options, equalize_counts=equalize, store=f"{folder}/{way}/result.zarr")
            print(f"\n{tissue}, {way.replace('_', ' ')}", flush=True)
            diffhub(["report", f"{folder}/{way}", "--k", "4"], standalone_mode=False)


if __name__ == "__main__":
    try:
        main()
    except dh.InputError as error:
        sys.exit(str(error))
