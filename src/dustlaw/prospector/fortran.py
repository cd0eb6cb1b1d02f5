"""Keeping FSPS's Fortran state, which every population in a process shares, in step with one."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
from fsps.fsps import driver

STALE_GALAXY, STALE_STARS = 1, 2  # python-fsps's levels of `dirtiness`

_last_used: list[Any] = []


def stellar_settings(population: Any) -> dict[str, float]:
    """Return the parameters on which the simple stellar populations depend."""
    params = population.params
    return {name: float(np.ravel(params[name])[0]) for name in params.ssp_params}


def setup_flags() -> list[int]:
    """Return the options that FSPS fixes once for a process."""
    return [int(flag) for flag in driver.get_setup_vars()]


def start(flags: list[int]) -> bool:
    """Start FSPS, as unpickling a population does not. Return whether it was not yet running."""
    if driver.is_setup:
        return False
    driver.setup(*flags)
    return True


def take_over(population: Any, unpickled: bool = False) -> None:
    """Make ``population`` recompute whatever another one may have overwritten."""
    params = population.params
    if _last_used and _last_used[0] is not population:
        if stellar_settings(_last_used[0]) != stellar_settings(population):
            params.dirtiness = STALE_STARS
        elif unpickled:  # a pool sends a copy with every task, and the stars take seconds
            params.dirtiness = STALE_GALAXY
    params.dirtiness = max(params.dirtiness, STALE_GALAXY)
    _last_used[:] = [population]


@contextmanager
def restoring(population: Any, names: Mapping[str, Any] | list[str]) -> Iterator[None]:
    """Put some parameters back afterwards, since the user's own source shares the population."""
    before = {name: population.params[name] for name in names}
    try:
        yield
    finally:
        for name, value in before.items():
            population.params[name] = value
