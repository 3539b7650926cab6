"""The reduce steps: tiles into panels of genes, and panels into what the tests read."""

from collections.abc import Iterable

import numpy as np

from dask_diffhub.inference import rankings
from dask_diffhub.inference.evaluation import EDGE, Record

# A hub shows as many moderately large statistics, so a gene's r-th largest is calibrated for each of these.
RANKS = (1, 2, 3, 5, 8)
_POINTS = ("point_draw", "point_strength", "point_value")


def reduce_panel(panel: range, row: Iterable[Record], column: Iterable[Record]) -> Record:
    """From the tiles in a panel's row, which also give what belongs to no gene, and those in its column."""
    in_row = list(row)
    in_column = [{key: tile[key] for key in ("floor", "column_excess", "column_largest")} for tile in column]
    tiles = in_row + in_column
    record = _merge_pairs(in_row) if in_row else {}
    if "floor" not in tiles[0]:
        return record
    sides = [(tile, "row") for tile in in_row] + [(tile, "column") for tile in in_column]
    excess = sum((tile[f"{side}_excess"] for tile, side in sides), np.zeros(1))
    largest = np.concatenate([tile[f"{side}_largest"] for tile, side in sides])
    floor, draws = max(tile["floor"][0] for tile in tiles), excess.shape[1] - 1
    ranked = np.full((len(RANKS), draws), floor)
    for maxima, (cells, values) in zip(ranked, rankings.rth_largest(largest, RANKS), strict=True):
        np.maximum.at(maxima, cells % draws, values)
    centre, scale = centre_and_scale(root(excess))
    scores = (root(excess[:, 1:]) - centre[:, None]) / scale[:, None]
    return record | {
        "genes": np.arange(panel.start, panel.stop),
        "gene_excess": excess[:, 0],
        "gene_centre": centre,
        "gene_scale": scale,
        "total_excess": excess.sum(0) / 2,
        "null": np.vstack([ranked, scores.max(0)]),
    }


def reduce_all(panels: Iterable[Record]) -> Record:
    """Takes the panels one by one, so that their gene sets' draws are never all in memory."""
    pairs: list[Record] = []
    genes: list[Record] = []
    sets: list[Record] = []
    for panel in panels:
        if "reason_counts" in panel:
            pairs.append({key: values for key, values in panel.items() if not key.startswith("set")})
        if "sets" in panel:
            sets = [_merge_sets([*sets, panel])]
        if "genes" in panel:
            genes.append({key: panel[key] for key in panel if key.startswith(("gene", "null", "total"))})
    record = _merge_pairs(pairs) | (sets[0] if sets else {})
    if genes:
        record |= _joined(genes, ("genes", "gene_excess", "gene_centre", "gene_scale"))
        record["total_excess"] = np.sum([panel["total_excess"] for panel in genes], axis=0)
        record["null"] = np.max([panel["null"] for panel in genes], axis=0)
    return record


def root(excess: np.ndarray) -> np.ndarray:
    """Sums of excesses are skewed; their square roots much less, so they compare across genes and sets."""
    return np.sqrt(np.maximum(excess, 0))


def centre_and_scale(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of each row's draws, which follow the data's column. A row that never varies gets scores of 0."""
    scale = values[:, 1:].std(1)
    return values[:, 1:].mean(1), np.where(scale > 0, scale, np.inf)


def _joined(records: list[Record], keys: Iterable[str]) -> Record:
    return {key: np.concatenate([record[key] for record in records]) for key in keys}


def _merge_pairs(records: list[Record]) -> Record:
    merged = _joined(records, (key for key in records[0] if key.startswith(EDGE)))
    merged["reason_counts"] = np.sum([record["reason_counts"] for record in records], axis=0)
    if "floor" not in records[0]:
        return merged
    merged |= {key: np.max([record[key] for record in records], axis=0) for key in ("floor", "weak_maximum")}
    points = _joined(records, _POINTS)
    kept = points["point_value"] > merged["weak_maximum"][points["point_draw"]]
    merged |= {key: values[kept] for key, values in points.items()}
    return merged | (_merge_sets(records) if "sets" in records[0] else {})


def _merge_sets(records: list[Record]) -> Record:
    sets = np.unique(np.concatenate([record["sets"] for record in records]))
    pairs = np.zeros(len(sets), np.int64)
    maximum, excess = np.zeros((2, len(sets), records[0]["set_maximum"].shape[1]), np.float32)
    for record in records:
        at = np.searchsorted(sets, record["sets"])
        pairs[at] += record["set_pairs"]
        excess[at] += record["set_excess"]
        maximum[at] = np.maximum(maximum[at], record["set_maximum"])
    return {"sets": sets, "set_pairs": pairs, "set_maximum": maximum, "set_excess": excess}
