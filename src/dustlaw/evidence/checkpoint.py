"""Resuming a slow fit. A seeded run asks for the same points again, so their values suffice."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from dustlaw.arrays import Array

RECORD_BYTES = 16  # two little-endian doubles: the sum of a point's coordinates, and its ln L


class Checkpoint:
    """A growing file of likelihoods, or with no ``path`` nothing."""

    def __init__(self, path: Path | None) -> None:
        self._path, self._position = path, 0
        content = path.read_bytes() if path and path.exists() else b""
        whole = len(content) - len(content) % RECORD_BYTES
        self._stored = np.frombuffer(content[:whole], "<f8").reshape(-1, 2)

    def evaluate(self, ln_likelihood: Callable[[Array], float], cube: Array) -> Array:
        """Return each point's likelihood: the stored one for as long as the points match."""
        sums, first = cube.sum(axis=1), self._position
        stored = self._stored[first : first + len(cube)]
        known = int(np.cumprod(stored[:, 0] == sums[: len(stored)]).sum())
        values = np.r_[stored[:known, 1], [ln_likelihood(point) for point in cube[known:]]]
        self._position += len(cube)
        if self._path and known < len(cube):
            self._stored = self._stored[:0]
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with self._path.open("ab") as stream:
                stream.truncate((first + known) * RECORD_BYTES)
                stream.write(np.c_[sums, values][known:].astype("<f8").tobytes())
        return values
