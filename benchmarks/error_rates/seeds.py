"""How far the seed moves z on real data: python -m benchmarks.error_rates.seeds FOLDER"""

import itertools
import sys
from pathlib import Path

import numpy as np

import dask_diffhub as dh
from benchmarks.tables import markdown

_TRANSFORMS = {"gtex_breast_sex": "log1p", "tcga_brca_subtype": None, "thyroid_wide": None}


def least_correlation(study, transform):
    z = [dh.infer(study, transform=transform, draws=0, seed=seed)["z"].to_series() for seed in range(3)]
    return np.min([a.corr(b) for a, b in itertools.combinations(z, 2)])


def rows(folder):
    for name, transform in _TRANSFORMS.items():
        study = dh.read(folder / name / "data.csv.gz", group="group")
        least = least_correlation(study, transform)
        yield {"data": name, "least correlation of z between three seeds": f"{least:.3f}"}


if __name__ == "__main__":
    print(markdown(list(rows(Path(sys.argv[1])))))
