"""The Empirical Dust Attenuation framework: Eqs. 1-7 of Hahn et al. (2022, ApJ 926, 122)."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import astropy.units as u
import numpy as np

from dustlaw.arrays import Array, Number, angstroms, broadcast, non_negative, value_in
from dustlaw.errors import InputError, unknown
from dustlaw.laws import Conventions, KriekConroy13
from dustlaw.laws.calzetti00 import R_V
from dustlaw.priors.distributions import Distribution, Uniform
from dustlaw.priors.host import Host, Known, cos_inclination
from dustlaw.priors.relations import check_log_mstar

PRIORS = {  # Table 1
    "m_tau_mass": Uniform(-5.0, 5.0),
    "m_tau_ssfr": Uniform(-5.0, 5.0),
    "c_tau": Uniform(0.0, 6.0),
    "m_delta_mass": Uniform(-4.0, 4.0),
    "m_delta_ssfr": Uniform(-4.0, 4.0),
    "c_delta": Uniform(-4.0, 4.0),
}
AUTHORS_K_V = 4.87789  # in their code, with which Table 2 was fitted
PRESETS = {  # Table 2, and each simulation's smallest SFR
    "simba": ((1.27, 1.28, 1.58, 0.07, 0.13, -0.18), 0.000816),
    "tng": ((0.57, 0.62, 1.34, -0.18, -0.19, -0.07), 0.000268),
    "eagle": ((0.59, 0.18, 0.81, -0.13, -0.22, -0.34), 0.000707),
}
MAX_DELTA = 30.0  # beyond Table 1's reach, and within floating point's


def slab_a_v(tau_v: Number, cos_i: Number) -> Array:
    """Return the attenuation of stars mixed evenly with a slab of dust (Eq. 3)."""
    depth = np.maximum(tau_v / np.maximum(cos_i, 1e-10), 1e-30)
    return 2.5 * np.log10(depth / -np.expm1(-depth))


def smallest_sfr(sfr: Array) -> float:
    """Return the SFR that stands in for zero."""
    if (smallest := np.min(sfr, where=sfr > 0, initial=np.inf)) == np.inf:
        raise InputError("Every SFR is zero, so the EDA needs sfr_min to stand in for it.")
    return float(smallest)


@dataclass(frozen=True, kw_only=True)
class EDA:
    """Dust whose optical depth and slope are linear in log mass and log sSFR.

    Parameters
    ----------
    m_tau_mass, m_tau_ssfr, c_tau
        τ_V's slopes with log(M*/1e10 Msun) and log(sSFR/1e-10 yr⁻¹), and its zero point.
    m_delta_mass, m_delta_ssfr, c_delta
        The same for the tilt δ of the `KriekConroy13` curve.
    k_v
        What the curve k(λ) is divided by: 4.05 in the printed equations.
    sfr_min
        Lower SFRs are raised to this, in Msun/yr. By default zeros become the smallest SFR given.
    """

    m_tau_mass: float
    m_tau_ssfr: float
    c_tau: float
    m_delta_mass: float
    m_delta_ssfr: float
    c_delta: float
    k_v: float = R_V
    sfr_min: float | None = None

    def __post_init__(self) -> None:
        for name in PRIORS:
            if not math.isfinite(getattr(self, name)):
                raise InputError(f"{name} must be a finite number.")
        if not (self.k_v > 0 and (self.sfr_min is None or self.sfr_min > 0)):
            raise InputError("k_v and sfr_min must be positive.")

    @classmethod
    def preset(cls, simulation: str) -> "EDA":
        """Return Table 2's fit for ``"simba"``, ``"tng"`` or ``"eagle"``, with the authors' k_V."""
        if simulation.lower() not in PRESETS:
            raise unknown("EDA preset", simulation, PRESETS)
        values, sfr_min = PRESETS[simulation.lower()]
        return cls(**dict(zip(PRIORS, values, strict=True)), k_v=AUTHORS_K_V, sfr_min=sfr_min)

    def dust(self, log_mstar: Number, sfr: Array, cos_i: Number) -> dict[str, Array]:
        """Return ``a_v`` and ``delta`` for plain arrays, with SFR in Msun/yr."""
        floor = self.sfr_min or (0.0 if np.all(sfr) else smallest_sfr(sfr))
        mass = log_mstar - 10
        ssfr = np.log10(np.maximum(sfr, floor)) - mass
        tau_v = self.m_tau_mass * mass + self.m_tau_ssfr * ssfr + self.c_tau
        delta = self.m_delta_mass * mass + self.m_delta_ssfr * ssfr + self.c_delta
        a_v = slab_a_v(tau_v, cos_i) * (R_V / self.k_v)
        return {"a_v": a_v, "delta": np.minimum(np.maximum(delta, -MAX_DELTA), MAX_DELTA)}

    def predict(
        self, *, log_mstar: Any, ssfr: u.Quantity, inclination: u.Quantity
    ) -> dict[str, Array]:
        """Return each galaxy's ``a_v`` in magnitudes and ``delta``. Inclination 0 is face-on."""
        given = {
            "log_mstar": np.asarray(log_mstar, dtype=float),
            "ssfr": value_in(ssfr, u.yr**-1, "ssfr"),
            "inclination": value_in(inclination, u.rad, "inclination"),
        }
        mass, rate, angle = broadcast(non_negative(given)).values()
        check_log_mstar(mass)
        return self.dust(mass, rate * 10**mass, abs(np.cos(angle)))

    def attenuation(self, wavelength: u.Quantity, **properties: Any) -> Array:
        """Return A(λ) in magnitudes, as (galaxies, wavelengths). Keywords are as for `predict`."""
        a_v, delta = (np.reshape(v, (-1, 1)) for v in self.predict(**properties).values())
        wave_aa = np.ravel(angstroms(wavelength))
        return a_v * KriekConroy13.extended_formula(wave_aa, delta, conventions=Conventions())


@dataclass(frozen=True)
class EDAShape:
    """An EDA as a prior. Without ``sets_a_v`` it leaves nothing free: δ follows the galaxy."""

    eda: EDA
    sets_a_v: bool = False

    extra_outputs: ClassVar[tuple[str, ...]] = ()

    def sampled(self, known: Known, host_has_z_gas: bool = False) -> dict[str, Distribution]:
        return known.priors(radius=False, z_gas=False) if self.sets_a_v else {}

    def derive(self, values: Mapping[str, Array], host: Host) -> dict[str, Array]:
        cos_i = cos_inclination(values) if self.sets_a_v else 1.0
        dust = self.eda.dust(host.log_mstar, host.sfr, cos_i)
        return dust if self.sets_a_v else {"delta": dust["delta"]}
