"""The TNG scaling relations: Eqs. 10-16 of Sommovigo et al. (2026)."""

from functools import partial

import numpy as np

from dustlaw.arrays import Array, Number
from dustlaw.errors import unknown
from dustlaw.priors.relations import Relation, RelationPrior, Values

# Eq. 10: the mass fraction in small grains. No other value is safe; the relations have poles.
MIXTURES = {"MW": 0.5968, "SMC": 0.7193, "stellar": 0.3064}
TINY = 1e-10  # stands in for sin i = 0 and for SFR = 0, where logs and powers diverge
MIN_A_V = 1e-5


def _power(base: Number, exponent: Number) -> Array:
    """Return base^exponent, capped far beyond every clip so that it cannot overflow."""
    return np.exp(np.minimum(exponent * np.log(np.maximum(base, 1e-300)), 200.0))


def _log_a_v(xi: Number, g: Values) -> Array:
    """Eq. 11."""
    return (
        0.428
        - 0.00967 / np.log10(0.953 * np.maximum(g["sin_i"], TINY))
        - 0.00383 / np.log10(1.51 * xi)
        - 1.68 * _power(800 * np.maximum(g["sigma_sfr"], TINY), -4.75 * g["z_gas"])
    )


def _b1s(xi: Number, g: Values) -> Array:
    """Eq. 12."""
    metals = _power(25.5 * g["z_gas"], 2.36 * g["sin_i"])
    mass = 0.00411 * g["log_mstar"] / np.log10(1.95 * xi)
    return 0.0324 / np.maximum(g["a_v"], MIN_A_V) * (metals - mass)


def _b3(xi: Number, g: Values) -> Array:
    """Eq. 13."""
    a_v = np.maximum(g["a_v"], MIN_A_V)
    return (
        -2.1
        - 0.83 * g["sin_i"]
        + 51.1 * g["z_gas"] * _power(21.2 * a_v, -9.7 * g["ssfr"])
        + 3.52 * (0.0417 * a_v) ** (-0.17 * xi)
    )


def _log_b0(xi: Number, g: Values) -> Array:
    """Eq. 14 for Milky Way dust, and Eq. 15 for the mixtures with no bump."""
    a_v, b1s, b3 = np.maximum(g["a_v"], MIN_A_V), g["b1s"], g["b3"]
    inner = 13.8 * b1s + 1.53 * b3 + (23.7 * a_v) ** (0.112 * b3)
    with_bump = 0.662 * b1s + 0.224 * b3 - 0.327 / b3 * inner
    if np.ndim(xi) == 0 and xi == MIXTURES["MW"]:
        return with_bump
    inner = (
        5.79 * a_v
        + (10.2 * a_v) ** (3.78 * b1s)
        - 5.13 * np.log10(7.20 * b3)
        + (0.379 * xi) ** (-0.127 * b3)
    )
    return np.where(xi == MIXTURES["MW"], with_bump, 0.0413 * b3 * inner - 2.91)


def _b2s(xi: Number, g: Values) -> Array:
    """Eq. 16."""
    b0, b1s = g["b0"], g["b1s"]
    inner = 0.00351 * b0**-0.776 + 1.29 * b1s * (5.93 * b1s + np.log10(179 * b0))
    return 0.264 * b0 + 0.129 - xi * inner


def tng_relations(xi: Number) -> list[Relation]:
    """Return the relations with the scatters and clips of section VI.3.2, in drawing order."""
    b0_scatter = np.where(xi == MIXTURES["MW"], 0.072, 0.216)[()]
    return [
        Relation("a_v", partial(_log_a_v, xi), 0.221, (-5, 2), log=True),
        Relation("b1s", partial(_b1s, xi), 0.058, (-1, 1)),
        Relation("b3", partial(_b3, xi), 0.728, (0.03, 10)),
        Relation("b0", partial(_log_b0, xi), b0_scatter, (-5, 2), log=True),
        Relation("b2s", partial(_b2s, xi), 0.381, (-5, 5)),
    ]


def outside_calibration(
    log_mstar: Number, sfr: Number, a_v: Number, redshift: Number = 0.07
) -> dict[str, Array]:
    """Return, for each way of lying outside the paper's sample (section II), which galaxies do."""
    return {
        "mass": np.asarray((log_mstar < 9) | (log_mstar > 12.54)),
        "sfr": np.asarray((sfr < 10**-4.19) | (sfr > 10**1.58)),
        "a_v": np.asarray(a_v < 0.05),
        "redshift": np.asarray(redshift > 0.5),  # the sample is one snapshot, at z = 0.07
    }


class TNGPrior(RelationPrior):
    """A_V and the `Sommovigo26` parameters of a galaxy, from Eqs. 10-16 of the paper.

    Results are indexed by ``"a_v"``, ``"b0"``, ``"b1s"``, ``"b2s"`` and ``"b3"``. The methods'
    keywords are those of `~dustlaw.priors.relations.RelationPrior`.

    Parameters
    ----------
    mixture
        The dust grains: ``"MW"``, ``"SMC"`` or ``"stellar"``.
    """

    def __init__(self, mixture: str = "MW") -> None:
        spelling = {name.lower(): name for name in MIXTURES}
        if str(mixture).lower() not in spelling:
            raise unknown("dust mixture", str(mixture), MIXTURES)
        self.mixture = spelling[mixture.lower()]
        self.relations = tng_relations(MIXTURES[self.mixture])

    def __repr__(self) -> str:
        return f"TNGPrior(mixture={self.mixture!r})"
