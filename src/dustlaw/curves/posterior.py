"""The posterior of one curve's parameters, as in section V of Sommovigo et al. (2026)."""

from typing import Any

import numpy as np
from astropy.table import Table

from dustlaw.arrays import Array
from dustlaw.curves.fits import named_laws
from dustlaw.curves.library import read_curves
from dustlaw.curves.solver import Solver
from dustlaw.errors import InputError
from dustlaw.seeds import seeded

WALKERS, STEPS_PER_PARAMETER, SAMPLES = 32, 2000, 4000


def sample_posterior(
    curves: Any, row: int, law: Any = "sommovigo26", *, sigma: float = 0.01, seed: int = 0
) -> Table:
    """Sample a law's parameters for one curve with emcee, under flat priors within its bounds.

    ``sigma`` is the Gaussian error of each point in A/A_V. The table's ``meta["effective_size"]``
    is the number of independent samples; below a few hundred the chain has not converged.
    """
    import emcee

    library, ((label, chosen),) = read_curves(curves), named_laws(law).items()
    if not 0 <= row < len(library):
        raise InputError(f"There is no row {row}: they run from 0 to {len(library) - 1}.")
    (data,), names = library.normalised([row], chosen.v_band_aa)[0], chosen.param_names
    known = np.isfinite(data)
    if not (0 < len(names) < known.sum() and sigma > 0):
        raise InputError(f"Row {row} has no posterior under {label}: too few points or parameters.")
    low, high = np.transpose(list(chosen.limits().values()))

    def ln_probability(points: Array) -> Array:
        with np.errstate(all="ignore"):
            model = chosen.formula(library.wave_aa[known], *points.T[..., None])
            chi2 = np.sum((model - data[known]) ** 2, axis=1) / sigma**2
        inside = np.all((points >= low) & (points <= high), axis=1) & np.isfinite(chi2)
        return np.where(inside, -0.5 * chi2, -np.inf)

    rng = seeded(seed, str(row), label)
    (best,), _, _ = Solver(chosen, library.wave_aa).fit(data[None])
    scatter = 1e-5 * (abs(best) + 0.01) * rng.standard_normal((WALKERS, len(names)))
    outside = (best + scatter < low) | (best + scatter > high)
    generator = np.random.RandomState(rng.integers(2**32))
    start = emcee.State(
        best + np.where(outside, -scatter, scatter), random_state=generator.get_state()
    )
    sampler = emcee.EnsembleSampler(WALKERS, len(names), ln_probability, vectorize=True)
    sampler.run_mcmc(start, steps := STEPS_PER_PARAMETER * len(names))
    chain = sampler.get_chain(discard=steps // 4, flat=True)
    size = len(chain) / np.max(sampler.get_autocorr_time(discard=steps // 4, tol=0))
    chain = chain[rng.choice(len(chain), SAMPLES, replace=False)]
    return Table(chain, names=names, meta={"effective_size": round(size)})
