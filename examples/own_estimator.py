"""An estimator outside the package. docs/estimators.md explains it.

    python examples/own_estimator.py

writes its report into the folder own_estimator, and simulates its error rates.
"""

import numpy as np

import dask_diffhub as dh


class InverseCovariance(dh.GroupwiseEstimator):
    """The textbook estimator of the precision matrix, for many more samples than genes."""

    name = "inverse_covariance"
    version = 1
    description = "the difference of the inverses of the two sample covariance matrices"
    targets = (dh.Target("precision", "precision matrix entry", "Θ", depends_on_scale=True),)

    def check(self, problem):
        if min(problem.sizes) < 10 * problem.d:
            raise dh.InputError(
                f"{self.name} needs 10 samples for each gene in both groups, here {10 * problem.d:,}."
            )

    def fit_group(self, values):
        n, d = values.shape
        theta = np.linalg.inv(values.T @ values / n)
        # For normal data, the inverse is too large on average by the inverse of this factor.
        unbiased = theta * (n - d - 2) / (n - 1)
        return unbiased, values @ theta

    def estimate_pairs(self, fitted, j, k):
        theta, residuals = fitted
        return theta[j, k], -residuals[:, j] * residuals[:, k]


if __name__ == "__main__":
    x, y = np.random.default_rng(0).standard_normal((2, 600, 12))
    # In Y alone, gene 0 drives the genes 1 to 6.
    y[:, 1:7] += 0.6 * y[:, :1]
    result = dh.infer(x, y, method=InverseCovariance(), store="own_estimator/result.zarr")
    print(dh.hub_test(result, k=4))
    dh.write_report(result, "own_estimator")

    grid = {"d": 12, "n": 400, "density": 0.15, "m": 6, "k": 4}
    spec = {"design": "star", "methods": [InverseCovariance(), "repeated"], "replicates": 10, "grid": grid}
    summary = dh.summarize(dh.simulate(spec))
    print(summary[["method", "done", "edge_type1", "edge_type2", "hub_reject"]])
