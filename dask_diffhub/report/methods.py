"""A methods paragraph for a paper, with the settings, versions and citations."""

from collections.abc import Iterator, Mapping
from typing import Any

from dask_diffhub.errors import counted, listed
from dask_diffhub.plain_attributes import attributes
from dask_diffhub.report.findings import Findings
from dask_diffhub.report.verdict import confidence

_REFERENCES = {
    "Benjamini and Hochberg": "Benjamini Y, Hochberg Y (1995). Controlling the false discovery rate: a "
    "practical and powerful approach to multiple testing. J R Stat Soc B 57, 289–300.",
    "Chernozhukov": "Chernozhukov V, Chetverikov D, Kato K (2013). Gaussian approximations and multiplier "
    "bootstrap for maxima of sums of high-dimensional random vectors. Ann Stat 41, 2786–2819.",
    "Kim, Liu and Kolar": "Kim B, Liu S, Kolar M (2021). Two-sample inference for high-dimensional Markov "
    "networks. J R Stat Soc B 83, 939–962.",
    "Romano and Wolf": "Romano JP, Wolf M (2005). Exact and approximate stepdown methods for multiple "
    "hypothesis testing. J Am Stat Assoc 100, 94–108.",
    "Zhou, Tan and Lu": "Zhou X, Tan KM, Lu J. Inferring hub nodes on differential Gaussian graphical "
    "models. Statistica Sinica, doi:10.5705/ss.202023.0298.",
}
_TRANSFORMS = {
    "log": "log-transformed",
    "log1p": "transformed to log(1 + x)",
    "logcpm": "transformed to log2(1 + counts per million)",
    "clr": "transformed to centred log ratios, a zero counting as half of the smallest positive value",
    "rank": "replaced by the normal scores of their ranks within each group",
}
_ESTIMATORS = {
    "repeated": "a debiased estimator over repeated sample splits, which builds on Zhou, Tan and Lu",
    "split": "the debiased sample-splitting estimator of Zhou, Tan and Lu",
    "crossfit": "the debiased estimator of Zhou, Tan and Lu, averaged over both halves of the samples",
    "naive": "the difference of two separately debiased precision matrices",
    "nodewise": "debiased logistic regressions of each variable on the others",
    "sparklie1": "the one-step SparKLIE estimator of Kim, Liu and Kolar (2021)",
    "sparklie2": "the double-selection SparKLIE estimator of Kim, Liu and Kolar (2021)",
}
_SELECTIONS = {
    "fwer": "at a family-wise error rate of {}, by step-down (Romano and Wolf, 2005)",
    "fdr": "at a false discovery rate of {} (Benjamini and Hochberg, 1995)",
    "none": "at p ≤ {}, without correction for multiple testing",
}
_SETTINGS = (
    *("family", "method", "target", "transform", "covariates", "components", "blocks", "independent"),
    *("equalize_counts", "repeats", "lam", "lam_v", "draws", "seed", "device"),
)


def methods(findings: Findings) -> str:
    return " ".join([*_data(attributes(findings.result)), *_tests(findings)])


def references(paragraph: str) -> list[str]:
    return [reference for authors, reference in _REFERENCES.items() if authors in paragraph]


def settings(attrs: Mapping[str, Any]) -> dict[str, str]:
    """Those that were given or chosen by the fit, and what identifies the input and the software."""
    chosen = {name: attrs.get(name) for name in _SETTINGS} | attrs["fit"]
    values = {"input": attrs["source"], "input digest": attrs["input_digest"], **chosen, **attrs["versions"]}
    return {name: _text(value) for name, value in values.items() if value not in (None, [])}


def quantity(attrs: Mapping[str, Any]) -> str:
    """What Δ is the change of."""
    if attrs["family"] == "ising":
        return "coupling (Ising model, values coded ±1)"
    return "partial correlation" if attrs["target"] == "partial_correlation" else "precision matrix entry"


def sign(attrs: Mapping[str, Any]) -> str:
    """How to read a positive Δ or z."""
    if attrs["family"] == "ising":
        return f"A positive value means that the two agree more in {attrs['y']}."
    if attrs["target"] == "partial_correlation":
        return f"A positive value means that the partial correlation is higher in {attrs['y']}."
    return (
        f"At equal variances, a positive value means that the partial correlation is lower in {attrs['y']}."
    )


def _node(attrs: Mapping[str, Any]) -> str:
    """Binary data are as often symptoms or votes as genes."""
    return "variable" if attrs["family"] == "ising" else "gene"


def _text(value: Any) -> str:
    if isinstance(value, list):
        return listed(map(_text, value), 20)
    return f"{value:.4g}" if isinstance(value, float) else str(value)


def _data(attrs: Mapping[str, Any]) -> Iterator[str]:
    yield (
        f"We compared the conditional dependence networks of {counted(attrs['genes'], _node(attrs))} "
        f"between {attrs['x']} (X, n = {attrs['n_x']:,}) and {attrs['y']} (Y, n = {attrs['n_y']:,}) with "
        f"dask-diffhub {attrs['versions']['dask-diffhub']}."
    )
    if attrs.get("counts_thinned"):
        yield "Counts were thinned binomially until each gene had the same mean in both groups."
    if attrs["transform"]:
        yield f"Values were {_TRANSFORMS[attrs['transform']]}."
    if attrs["covariates"]:
        terms = attrs.get("covariate_terms", attrs["covariates"])
        yield f"Within each group we regressed out {listed(terms, 20)}."
    if attrs["components"]:
        yield f"We removed {counted(attrs['components'], 'leading principal component')}."
    if (blocks := attrs["blocks"]) is not None:
        block = f"with the same {blocks}" if isinstance(blocks, str) else f"in runs of {blocks}"
        yield f"Samples {block} were treated as dependent."
    yield (
        f"For each of {counted(attrs['pairs'], 'pair')} we estimated the change Δ in its {quantity(attrs)}, "
        f"Y minus X, by {_ESTIMATORS.get(attrs['method'], attrs['method'])}."
    )


def _tests(findings: Findings) -> Iterator[str]:
    node, seed = _node(attributes(findings.result)), f"seed {findings.result.attrs['seed']}"
    if findings.draws:
        yield (
            f"Family-wise statements were calibrated by {counted(findings.draws, 'draw')} of a Gaussian "
            f"multiplier bootstrap (Chernozhukov et al., 2013; {seed})."
        )
    selection = _SELECTIONS[findings.control].format(f"{findings.alpha:g}")
    yield f"Edges were called changed {selection}{'' if findings.draws else f', with {seed}'}."
    if findings.draws:
        yield (
            f"In a separate test, a {node} was called a hub if the simultaneous {confidence(findings.alpha)} "
            f"lower confidence bound on its number of changed edges exceeded {findings.k}."
        )
    if findings.sets is not None:
        yield f"Each {node} set was tested for any changed edge among its {node}s, family-wise over the sets."
