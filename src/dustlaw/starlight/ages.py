"""From a star formation history to the mass formed at each age of a grid.

A population between two grid ages is shared between them linearly in log age, as in FSPS.
"""

import math

import numpy as np

from dustlaw.arrays import Array, Number
from dustlaw.compiled import kernel
from dustlaw.starlight.grid import bracket

SFR_WINDOW_YR = 1e8
GAUSS = 0.5 / math.sqrt(3)


@kernel
def _add_episode(
    weights: Array, ages: Array, ln_ages: Array, end: float, start: float, tau: float, delayed: bool
) -> None:
    """Add SFR = t^delayed exp(-t/tau), t counted from look-back time ``start`` until ``end``."""
    last = len(ages) - 1
    for upper in range(np.searchsorted(ages, end), last + 2):
        lower = upper - 1
        young = max(end, ages[lower]) if upper > 0 else end
        old = min(start, ages[upper]) if upper <= last else start
        if old > young and start - old < 40 * tau:
            young = max(young, start - 41 * tau)  # anything later is below 1e-16 of the total
            pieces = 1 + int(2 * (old - young) / tau)
            step = (old - young) / pieces
            mass, moment = 0.0, 0.0
            for piece in range(pieces):
                for offset in (0.5 - GAUSS, 0.5 + GAUSS):
                    age = young + step * (piece + offset)
                    time = start - age
                    formed = 0.5 * step * math.exp(-time / tau) * (time if delayed else 1.0)
                    mass += formed
                    moment += formed * math.log(age)
            if upper == 0 or upper > last:
                weights[min(upper, last)] += mass
            else:
                share = (moment - mass * ln_ages[lower]) / (ln_ages[upper] - ln_ages[lower])
                weights[upper] += share
                weights[lower] += mass - share
        if old >= start:
            break


@kernel
def _episodes(
    ages: Array, end: Array, start: Array, tau: Array, mass: Array, delayed: bool
) -> Array:
    weights = np.zeros((mass.shape[0], len(ages)))
    ln_ages = np.log(ages)
    one = np.empty(len(ages))
    for i in range(mass.shape[0]):
        for j in range(mass.shape[1]):
            one[:] = 0.0
            _add_episode(one, ages, ln_ages, end[i, j], start[i, j], tau[i, j], delayed)
            total = one.sum()
            if total > 0:
                for a in range(len(ages)):
                    weights[i, a] += one[a] * (mass[i, j] / total)
    return weights


def episode_weights(
    ages_yr: Array,
    end_yr: Number,
    start_yr: Number,
    mass: Number = 1.0,
    tau_yr: Number = np.inf,
    delayed: bool = False,
) -> Array:
    """Return the (samples, ages) mass formed by episodes of shape (samples, episodes).

    Each forms ``mass`` between two look-back times, at a rate that is constant, declining with
    ``tau_yr``, or delayed.
    """
    zero = np.zeros((1, 1, *np.broadcast(end_yr, start_yr, tau_yr, mass).shape)[-2:])
    end, start, tau, formed = (np.add(zero, v, order="C") for v in (end_yr, start_yr, tau_yr, mass))
    return _episodes(ages_yr, end, start, tau, formed, delayed)


def burst_weights(ages_yr: Array, age_yr: Array) -> Array:
    """Return the (samples, ages) weights of a unit mass formed at once."""
    index, weight = bracket(np.log(ages_yr), np.log(np.maximum(age_yr, 1.0)))
    weights = np.zeros((len(index), len(ages_yr)))
    np.put_along_axis(weights, index, weight, axis=1)
    return weights


def recent_fraction(
    end_yr: Number, start_yr: Number, tau_yr: Number | None = None, delayed: bool = False
) -> Array:
    """Return the fraction of an episode's mass that formed in the last 100 Myr."""
    duration = np.asarray(start_yr - end_yr)
    earlier = np.minimum(np.maximum(start_yr - SFR_WINDOW_YR, 0.0), duration)
    if tau_yr is None:
        return 1 - earlier / duration

    def still_to_form(time_yr: Array) -> Array:
        return np.exp(-time_yr / tau_yr) * (1 + delayed * time_yr / tau_yr)

    left_today = still_to_form(duration)
    # A young, slow episode forms too little of its eventual mass to divide by; it is all recent.
    return np.where(
        earlier > 0, (still_to_form(earlier) - left_today) / np.maximum(1 - left_today, 1e-300), 1.0
    )


def masses_from_sfr_ratios(logsfr_ratios: Array, duration_yr: Array) -> Array:
    """Return each bin's share of the mass, given log10(SFR / SFR of the next older bin)."""
    log_sfr = np.zeros((len(logsfr_ratios), logsfr_ratios.shape[1] + 1))
    np.cumsum(np.clip(logsfr_ratios, -10, 10), axis=1, out=log_sfr[:, 1:])  # as Prospector clips
    mass = np.exp(-math.log(10) * log_sfr) * duration_yr
    return mass / mass.sum(axis=1, keepdims=True)
