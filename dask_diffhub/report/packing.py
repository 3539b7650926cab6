"""The page's data in few bytes. templates/data.js unpacks them."""

import base64
import gzip
import json
import math
from typing import Any

import numpy as np

_DIGITS = 5
_STEPS = np.iinfo(np.int8).max


def packed(data: Any) -> str:
    text = json.dumps(data, separators=(",", ":"), allow_nan=False, default=_plain)
    # Without the time, the same result gives the same file.
    return base64.b64encode(gzip.compress(text.encode(), 6, mtime=0)).decode()


def series(values: np.ndarray) -> dict[str, Any]:
    """One gene's samples as steps of a byte each, which is as fine as a scatter plot can show."""
    step = max(float(np.abs(values).max(initial=0)), 1e-300) / _STEPS
    steps = np.rint(values.astype(float) / step).astype(np.int8)
    return {"step": step, "bytes": base64.b64encode(steps.tobytes()).decode()}


def _plain(value: np.ndarray | np.generic) -> Any:
    if value.dtype.kind != "f":
        return value.tolist()
    if value.ndim > 1:
        return list(np.asarray(value))
    rounded = [
        float(f"{number:.{_DIGITS}g}") if math.isfinite(number) else None
        for number in np.ravel(value).tolist()
    ]
    return rounded if value.ndim else rounded[0]
