"""Finding equal rows, which is what keeps the forward pass linear and extraction small."""

from collections.abc import Iterable

import numpy as np

from crasp.transformer.fixed.numbers import Integers


def group(columns: Iterable[Integers], size: int) -> tuple[Integers, Integers]:
    """One member of each group of equal rows, in sorted order, and the group of each of the `size` rows."""
    keys, span = np.zeros(size, dtype=np.int64), 1
    for column in columns:
        low, high = (int(column.min()), int(column.max())) if size else (0, 0)
        if low == high:
            continue
        if span * (high - low + 1) >= 2**62:
            members, keys = _number(keys, span)
            span = len(members)
        if span * (high - low + 1) >= 2**62:
            values, column = np.unique(column, return_inverse=True)
            low, high = 0, len(values) - 1
        keys = keys * (high - low + 1) + (column - low).astype(np.int64, copy=False)
        span *= high - low + 1
    return _number(keys, span)


def distinct(rows: Integers) -> tuple[Integers, Integers]:
    """The distinct rows, and the place of each row among them."""
    members, groups = group(rows.T[(rows != rows[:1]).any(axis=0)], len(rows))
    return rows[members], groups


def _number(keys: Integers, span: int) -> tuple[Integers, Integers]:
    if span > 4 * len(keys) + 1024:
        return np.unique(keys, return_index=True, return_inverse=True)[1:]
    members = np.full(span, -1)
    members[keys] = np.arange(len(keys))
    present = members >= 0
    return members[present], (present.cumsum() - 1)[keys]
