"""One galaxy fitted with one law."""

import time
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

import numpy as np
from scipy.special import chdtrc
from threadpoolctl import threadpool_limits

from dustlaw.arrays import Array
from dustlaw.evidence.likelihood import Photometry
from dustlaw.evidence.nested import Progress, Sampler, run_nested
from dustlaw.evidence.problem import Problem, law_parameters
from dustlaw.priors import MIXTURES, DustModel
from dustlaw.priors.tng import outside_calibration
from dustlaw.seeds import seeded
from dustlaw.workers import keep_freed_memory

POSTERIOR_SAMPLES = 2000
CURVE_AA = np.geomspace(1000.0, 2.2e4, 160)
CURVE_PERCENTILES = (2.5, 16, 50, 84, 97.5)
SCALARS = ("ln_z", "ln_z_err", "chi2", "n_calls", "seconds")
QUANTITIES = ("a_v", "uv_slope", "bump", "log_mstar", "sfr", "redshift")
POOR_FIT_PROBABILITY = 0.01
EDGE_WIDTH, EDGE_SHARE = 0.025, 0.4  # of a prior, and of the posterior that lies within it
PACKAGES = ("dustlaw", "dynesty", "numpy", "scipy", "numba", "astropy", "astro-sedpy")


@dataclass(frozen=True, eq=False)
class Fit:
    """The evidence and posterior of one law for one galaxy.

    Attributes
    ----------
    samples
        Equally weighted posterior samples of every parameter and derived quantity.
    model_maggies
        The model photometry of each sample.
    spectrum
        Wavelengths (Å) and maggies of the best sample.
    curves
        ``wave_aa``, and the ``prior`` and ``posterior`` A/A_V there at five ``percentiles``.
    settings
        The data, model, law, sampler, seed and package versions that gave this fit.
    """

    id: str
    law: str
    ln_z: float
    ln_z_err: float
    chi2: float
    n_calls: int
    seconds: float
    flags: tuple[str, ...]
    samples: dict[str, Array]
    photometry: Photometry
    model_maggies: Array
    spectrum: Array
    curves: dict[str, Array]
    settings: dict[str, Any]

    def row(self) -> dict[str, Any]:
        """Return this fit's row of ``evidence.ecsv``."""
        row: dict[str, Any] = {"id": self.id, "law": self.law, "status": "ok"}
        row |= {name: getattr(self, name) for name in SCALARS}
        row |= {"n_bands": len(self.photometry.maggies), "flags": ",".join(self.flags)}
        return row | intervals(self.samples) | self.mixture_probabilities()

    def mixture_probabilities(self) -> dict[str, float]:
        """Return the posterior probability of each dust mixture, where they were marginalised."""
        if "dust_mixture_latent" not in self.samples:
            return {}
        mixture = self.samples["dust_mixture"]
        return {
            f"p_{name.lower()}": float(np.mean(mixture == i)) for i, name in enumerate(MIXTURES)
        }


def intervals(samples: Mapping[str, Array], weights: Array | None = None) -> dict[str, float]:
    """Return the median, and as ``_lo`` and ``_hi`` the 68% interval, of each reported quantity."""
    summary: dict[str, float] = {}
    for name in QUANTITIES:
        values = np.percentile(samples[name], [50, 16, 84], weights=weights, method="inverted_cdf")
        summary |= dict(zip([name, f"{name}_lo", f"{name}_hi"], values.tolist(), strict=True))
    return summary


def curve_features(dust: DustModel, values: Mapping[str, Array]) -> dict[str, Array]:
    """Return A(1500 Å)/A_V, and A/A_V at 2175 Å above a power law through 1750 and 2700 Å."""
    curve = dust.curve(np.array([1500.0, 1750, 2175, 2700]), law_parameters(dust, values))
    far_uv, blue, peak, red = np.broadcast_to(curve, (len(values["a_v"]), 4)).T
    return {"uv_slope": far_uv, "bump": peak - np.sqrt(blue * red)}


def _curves(problem: Problem, posterior: Array, rng: np.random.Generator) -> dict[str, Array]:
    prior = posterior.copy()  # the same galaxy, with the law's own parameters drawn afresh
    prior[:, problem.shape_dimensions] = rng.random((len(prior), len(problem.shape_dimensions)))
    curves = {"wave_aa": CURVE_AA, "percentiles": np.array(CURVE_PERCENTILES)}
    for name, cube in (("prior", prior), ("posterior", posterior)):
        curve = problem.dust.curve(CURVE_AA, law_parameters(problem.dust, problem.parameters(cube)))
        curves[name] = np.percentile(np.atleast_2d(curve), CURVE_PERCENTILES, axis=0)
    return curves


def _flags(problem: Problem, cube: Array, samples: Mapping[str, Array], chi2: float) -> list[str]:
    bands = len(problem.photometry.maggies)
    flags = ["poor_fit"] if bands and chdtrc(bands, chi2) < POOR_FIT_PROBABILITY else []
    for name, column in zip(problem.names, cube.T, strict=True):
        low, high = np.mean(column < EDGE_WIDTH), np.mean(column > 1 - EDGE_WIDTH)
        no_dust_is_physical = name in ("a_v", "dust2", "dust_bump", "dust_b0")
        if high > EDGE_SHARE or (low > EDGE_SHARE and not no_dust_is_physical):
            flags.append(f"edge:{name}")
    if "dust_mixture" in samples:
        medians = (np.median(samples[name]) for name in ("log_mstar", "sfr", "a_v", "redshift"))
        flags += [f"outside_tng:{why}" for why, out in outside_calibration(*medians).items() if out]
    return flags


def run_fit(
    problem: Problem,
    id: str,
    sampler: Sampler,
    seed: int,
    settings: Mapping[str, Any],
    progress: Progress | None = None,
) -> Fit:
    """Measure the evidence of ``problem``. ``settings`` describes its data and model."""
    started = time.perf_counter()
    keep_freed_memory()
    rng = seeded(seed, id, problem.dust.label)
    with threadpool_limits(1):  # threads slow these small products, and change their rounding
        run = run_nested(problem.ln_likelihood, len(problem.names), sampler, rng, progress)
        chosen = run.resample(POSTERIOR_SAMPLES, rng)
        cube = run.cube[chosen]
        samples = problem.parameters(cube) | {"ln_likelihood": run.ln_likelihood[chosen]}
        samples |= curve_features(problem.dust, samples)
        best = run.cube[-1]
        chi2 = float(problem.photometry.chi2(problem.maggies(best[None])[0]))
        details = problem.maggies(cube), problem.spectrum(best), _curves(problem, cube, rng)
    recorded = {
        **settings,
        "law": problem.dust.describe(),
        "sampler": vars(sampler),
        "seed": int(seed),
        "versions": {package: version(package) for package in PACKAGES},
    }
    return Fit(
        id,
        problem.dust.label,
        run.ln_z,
        run.ln_z_err,
        chi2,
        run.n_calls,
        time.perf_counter() - started,
        tuple(_flags(problem, cube, samples, chi2)),
        samples,
        problem.photometry,
        *details,
        recorded,
    )
