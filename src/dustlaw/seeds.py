"""Random numbers that a seed repeats."""

import hashlib

import numpy as np

from dustlaw.errors import InputError


def seeded(seed: int, *names: str) -> np.random.Generator:
    """Return a generator that depends on a seed and names, never on the order of the work."""
    if not (isinstance(seed, int | np.integer) and seed >= 0):
        raise InputError(f"The seed must be a whole number that is not negative, not {seed!r}.")
    digest = hashlib.sha256("\0".join(names).encode()).digest()
    return np.random.default_rng([seed, int.from_bytes(digest[:16])])
