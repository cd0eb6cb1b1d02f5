"""A column of flags, from the rows that each applies to."""

from collections.abc import Mapping

import numpy as np

from dustlaw.arrays import Array


def flag_column(raised: Mapping[str, Array], rows: slice = slice(None), dtype: str = "U") -> Array:
    """Return comma-separated flags for some rows; by default as wide as any row needs."""
    codes = sum(mask.astype(np.uint8) << i for i, mask in enumerate(raised.values()))
    present = np.bincount(codes, minlength=2 ** len(raised)) > 0
    words = [
        ",".join(name for i, name in enumerate(raised) if found and code >> i & 1)
        for code, found in enumerate(present)
    ]
    return np.array(words, dtype=dtype)[codes[rows]]  # type: ignore[index]
