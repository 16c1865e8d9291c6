"""Result tables, built from arrays in one step because pandas is slow to grow them."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd


def stacked(parts: Iterable[Mapping[str, Any]], columns: Sequence[str] = ()) -> pd.DataFrame:
    """The parts' rows, one part after another. A single value fills its part. `columns` are those of an empty table."""
    pieces: dict[str, list[np.ndarray]] = {}
    for part in parts:
        rows = max((len(values) for values in part.values() if isinstance(values, np.ndarray)), default=1)
        for name, values in part.items():
            if not isinstance(values, np.ndarray):
                values = np.full(rows, values, object if isinstance(values, str) else None)
            pieces.setdefault(name, []).append(values)
    if not pieces:
        return pd.DataFrame(columns=list(columns))
    return pd.DataFrame({name: np.concatenate(values) for name, values in pieces.items()}, copy=False)
