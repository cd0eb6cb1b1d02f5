"""ln Z under the TNG prior, beyond the reach of brute force, by importance sampling."""

import common

# isort: split
import numpy as np
from scipy.special import logsumexp, ndtr, ndtri
from scipy.stats import multivariate_t, norm
from sklearn.mixture import GaussianMixture

import dustlaw
from dustlaw.evidence import GalaxyModel
from dustlaw.evidence.nested import run_nested

DRAWS, LAW = 2_000_000, "sommovigo26"

catalogue = dustlaw.read_catalogue(common.ROOT / "examples" / "sdss_galaxies.ecsv")
common.header("galaxy", "one nested run", "importance sampling", "effective draws")
for id in catalogue.ids[:3]:
    problem = GalaxyModel(dustlaw.Model(), catalogue[id]).with_dust(dustlaw.dust_model(LAW))
    rng = np.random.default_rng(1)
    run = run_nested(problem.ln_likelihood, len(problem.names), dustlaw.Sampler(700), rng)
    # The posterior only shapes the proposal: heavy tails, where the prior is a unit Gaussian.
    mixture = GaussianMixture(12, random_state=0).fit(ndtri(run.cube[run.resample(5000, rng)]))
    parts = [
        multivariate_t(*p, df=6) for p in zip(mixture.means_, mixture.covariances_, strict=True)
    ]
    counts = rng.multinomial(DRAWS, mixture.weights_)
    points = np.vstack(
        [part.rvs(n, random_state=rng) for part, n in zip(parts, counts, strict=True)]
    )
    points = points[abs(points).max(axis=1) < 7]
    ln_weight = np.concatenate(
        [problem.ln_likelihood(ndtr(p)) for p in np.array_split(points, 2000)]
    )
    ln_weight += norm.logpdf(points).sum(axis=1)
    ln_weight -= logsumexp([part.logpdf(points) for part in parts], 0, mixture.weights_[:, None])
    effective = np.exp(2 * logsumexp(ln_weight) - logsumexp(2 * ln_weight))
    common.row(
        id,
        f"{run.ln_z:.2f} ± {run.ln_z_err:.2f}",
        f"{logsumexp(ln_weight) - np.log(DRAWS):.2f}",
        f"{effective:.0f}",
    )
