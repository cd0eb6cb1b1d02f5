"""Delayed-τ histories that match each galaxy's specific SFR."""

import numpy as np

from dustlaw.arrays import Array
from dustlaw.starlight import Grid
from dustlaw.starlight.ages import SFR_WINDOW_YR, episode_weights, recent_fraction

SHORTEST_TAU, LONGEST_TAU = 0.03, 10.0  # as fractions of the age
STEPS = 200


def _history(position: Array, oldest_yr: float) -> tuple[Array, Array]:
    """Return the age and τ along one sequence from quenched (0) through 1 to starburst (2).

    Up to 1, τ grows at the oldest age. Beyond, no τ gives enough star formation, so the age falls.
    """
    age_yr = oldest_yr * (1.01 * SFR_WINDOW_YR / oldest_yr) ** np.maximum(position - 1, 0)
    return age_yr, age_yr * SHORTEST_TAU * (LONGEST_TAU / SHORTEST_TAU) ** np.minimum(position, 1)


def delayed_weights(grid: Grid, age_yr: Array, tau_yr: Array) -> Array:
    """Return the (galaxies, ages) fraction of the mass formed."""
    return episode_weights(grid.ages_yr, 0.0, age_yr[:, None], 1.0, tau_yr[:, None], delayed=True)


def matching_histories(
    grid: Grid, ssfr_per_yr: Array, logzsol: Array, oldest_yr: float
) -> tuple[Array, Array]:
    """Return the age and τ that give each sSFR, or the nearest to it that the family reaches."""
    positions = np.linspace(0, 2, 2 * STEPS + 1)
    age_yr, tau_yr = _history(positions, oldest_yr)
    rate = recent_fraction(0.0, age_yr, tau_yr, delayed=True) / SFR_WINDOW_YR
    log_ssfr = np.log(rate / (grid.surviving @ delayed_weights(grid, age_yr, tau_yr).T))
    wanted = np.log(np.maximum(ssfr_per_yr, 1e-300))
    index, weight = grid.metallicity_corners(logzsol)
    position = np.zeros(len(wanted))
    for point, row in enumerate(log_ssfr):
        position += np.interp(wanted, row, positions) * np.sum(weight * (index == point), axis=1)
    return _history(position, oldest_yr)
