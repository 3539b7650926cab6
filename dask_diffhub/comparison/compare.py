"""Running a comparison: see that nothing will be lost, analyse, and write."""

import inspect
import os
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import xarray as xr

from dask_diffhub.analysis.infer import infer, plan, require_possible
from dask_diffhub.comparison.answer import Comparison, answer_of, of_results
from dask_diffhub.comparison.files import folder_entries, folder_names, table_names, write_files
from dask_diffhub.data.gene_sets import read_gene_sets
from dask_diffhub.data.study import split_by
from dask_diffhub.errors import InputError
from dask_diffhub.report.findings import chosen_control
from dask_diffhub.report.folder import COEXPRESSION, STORE, Folder
from dask_diffhub.report.wording import printable
from dask_diffhub.settings import require_alpha, require_count

Done = TypeVar("Done")
Groups = tuple[Any, Any]
_FOR_DIRECT_EDGES = ("method", "lam", "lam_v", "repeats")


def compare(
    x: Any,
    y: Any = None,
    *,
    out: str | os.PathLike[str] | None = None,
    by: str | None = None,
    alpha: float = 0.05,
    k: int = 4,
    control: str | None = None,
    **options: Any,
) -> Comparison:
    """Compare the networks of two groups from start to finish, as ``diffhub run`` does.

    Gaussian data are analysed twice, for direct edges and for plain correlations with their modules, unless
    `target` names one, or `method` is not the default.

    Parameters
    ----------
    x : xarray.Dataset or array-like
        A study from `read`, or the first group with its samples in rows.
    y : array-like, optional
        The second group, if `x` is the first.
    out : str or path-like, optional
        A folder or an fsspec URL for the stores, the tables and report.html. The same call on the same
        folder resumes. By default nothing is written.
    by : str, optional
        An annotation, such as the tissue. The groups are compared within each of its values, and the
        verdict holds across them all.
    alpha : float, default 0.05
        The error rate to hold.
    k : int, default 4
        A hub has more than this many changed edges.
    control : {"fwer", "fdr", "none"}, optional
        What `alpha` limits in the list of edges. By default "fwer", or "fdr" without draws.
    **options : dict
        The options of `infer`, apart from `store`. `overwrite` also lets other files in `out` be replaced.

    Returns
    -------
    Comparison
        It holds the results, and prints as the verdict.

    Raises
    ------
    InputError
        For data or options that cannot be analysed, or a folder that holds other work.
    RunError
        If the machine, the cluster or the store fails.

    Examples
    --------
    >>> import numpy as np
    >>> import dask_diffhub as dh
    >>> x, y = np.random.default_rng(0).normal(size=(2, 200, 6))
    >>> y[:, 1] += y[:, 0]
    >>> comparison = dh.compare(x, y, out="out")
    >>> dh.edges(comparison.direct)[["node_a", "node_b"]].values.tolist()
    [[0, 1]]
    """
    request, folder = _Request.of(options), None if out is None else Folder(out)
    require_alpha(alpha)
    require_count("k", k, 0)
    chosen_control(control, request.options["draws"])
    question: dict[str, Any] = {"alpha": alpha, "k": k, "control": control}

    def analyse(groups: Groups, place: Folder | None) -> Comparison:
        if place is not None and len(request.targets) > 1 and request.options["overwrite"] and place.results:
            # The first analysis must not replace a finished one if the second is going to be refused.
            require_possible(*groups, **request.targets[COEXPRESSION], store=place.url(COEXPRESSION + STORE))
        results = request.each_target(infer, groups, place).values()
        return of_results(*results, folder=place and str(place), **question)

    if by is None:
        request.claim(folder)
        comparison = analyse((x, y), folder)
    else:
        strata, skipped = request.each_stratum(analyse, (x, y), by, folder)
        comparison = Comparison(by=by, strata=strata, skipped=skipped, **question)
    if folder is not None:
        write_files(answer_of(comparison), folder)
    return replace(comparison, folder=None if folder is None else str(folder))


def plan_comparison(
    x: Any, y: Any = None, *, out: str | os.PathLike[str] | None = None, by: str | None = None, **options: Any
) -> str:
    """Say what time, memory and disk `compare` would take, and write nothing.

    Parameters
    ----------
    x, y : xarray.Dataset or array-like
        A study, or two groups, as for `compare`.
    out, by : str, optional
        As for `compare`.
    **options : dict
        The options of `infer`, apart from `store`.

    Returns
    -------
    str
        The `plan` of each analysis.

    Raises
    ------
    InputError
        If `compare` would refuse the job.

    Examples
    --------
    >>> import numpy as np
    >>> import dask_diffhub as dh
    >>> x, y = np.random.default_rng(0).normal(size=(2, 200, 6))
    >>> "15 pairs" in dh.plan_comparison(x, y)
    True
    """
    request, folder = _Request.of(options), None if out is None else Folder(out)

    def describe(groups: Groups, place: Folder | None) -> str:
        plans = request.each_target(plan, groups, place)
        if len(plans) == 1:
            return str(plans[""])
        return f"Direct edges\n{plans['']}\n\nThen co-expression\n{plans[COEXPRESSION]}"

    if by is None:
        request.claim(folder)
        return describe((x, y), folder)
    plans, skipped = request.each_stratum(describe, (x, y), by, folder)
    plans |= {value: f"Cannot be analysed. {reason}" for value, reason in skipped.items()}
    return printable("\n\n".join(f"{by} = {value}\n{text}" for value, text in plans.items()))


@dataclass(frozen=True)
class _Request:
    # Every option of `infer` but the data and the store.
    options: Mapping[str, Any]

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> "_Request":
        if "store" in given:
            raise InputError("compare keeps its stores in a folder. Give out in place of store.")
        arguments = inspect.signature(infer).bind(None, None, **given)
        arguments.apply_defaults()
        options = {name: value for name, value in arguments.kwargs.items() if name != "store"}
        if options["gene_sets"] is not None:
            # A fault in this file is no reason to skip a stratum.
            options["gene_sets"] = read_gene_sets(options["gene_sets"])
        return cls(options)

    @property
    def targets(self) -> dict[str, Mapping[str, Any]]:
        """The options of each analysis, by the prefix of its files."""
        options = self.options
        is_default = options["family"] in (None, "gaussian") and options["method"] in (None, "repeated")
        if options["target"] is not None or not is_default:
            return {"": options}
        return {
            "": options,
            COEXPRESSION: {**options, **dict.fromkeys(_FOR_DIRECT_EDGES), "target": "correlation"},
        }

    def claim(self, folder: Folder | None, strata: list[str] | None = None) -> None:
        if folder is not None:
            tables = {
                prefix: table_names(
                    own["draws"],
                    own["gene_sets"] is not None,
                    own["target"] == "correlation" or own["method"] == "pearson",
                )
                for prefix, own in self.targets.items()
            }
            folder.claim(folder_entries(tables, strata), self.options["overwrite"])

    def each_target(
        self, work: Callable[..., Done], groups: Groups, folder: Folder | None
    ) -> dict[str, Done]:
        return {
            prefix: work(*groups, **options, store=folder and folder.url(prefix + STORE))
            for prefix, options in self.targets.items()
        }

    def each_stratum(
        self, work: Callable[[Groups, Folder | None], Done], groups: Groups, by: str, folder: Folder | None
    ) -> tuple[dict[str, Done], dict[str, str]]:
        """What `work` gives for each stratum, and why it refused the others.

        Only a stratum's own data can have it skipped. A RunError, such as a lost cluster, stops them all.
        """
        if not isinstance(groups[0], xr.Dataset) or groups[1] is not None:
            raise InputError("by needs a study, as read() returns it.")
        parts = split_by(groups[0], by)
        names = folder_names(parts)
        self.claim(folder, list(names.values()))
        places = {value: folder and folder.inner(name) for value, name in names.items()}
        for place in places.values():
            self.claim(place)
        # Stores that are there come first, so that one of another analysis stops the run before any work.
        begun = [
            value for value, own in places.items() if own and own.has(STORE) and not self.options["overwrite"]
        ]
        done, skipped = {}, {}
        for number, value in enumerate(dict.fromkeys([*begun, *parts]), 1):
            if self.options["progress"]:
                print(printable(f"{by} = {value} ({number} of {len(parts)})"), file=sys.stderr)
            try:
                done[value] = work((parts[value], None), places[value])
            except InputError as error:
                if value in begun:
                    raise
                skipped[value] = str(error)
        if not done:
            reasons = {reason: value for value, reason in reversed(skipped.items())}
            why = " ".join(f"For {value}: {reason}" for reason, value in list(reasons.items())[:3])
            raise InputError(f"No value of {by} could be analysed. {why}")
        return {value: done[value] for value in parts if value in done}, skipped
