"""Inferring the EDA from a survey, by ABC with Population Monte Carlo (section 4 of the paper)."""

import hashlib
import json
import logging
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import astropy.units as u
import numpy as np
from astropy.table import Table

from dustlaw.errors import InputError, needs_extra, unknown
from dustlaw.files import ecsv_text, locked, refuse_other_run, write_atomically
from dustlaw.population.population import Population
from dustlaw.population.survey import Survey, volume_mpc3
from dustlaw.priors import EDA, Fixed, Uniform
from dustlaw.priors.distributions import as_distribution
from dustlaw.priors.eda import PRIORS
from dustlaw.seeds import seeded
from dustlaw.text import aligned
from dustlaw.workers import available_cores, local_pool

FORMAT_VERSION = 1
SLOW_GENERATIONS = 3  # one alone may be the climb off the plateau where no galaxy is selected
STRICTLY_BELOW = 1 - 1e-9  # or the median would never leave that plateau


class Distance:
    """Eq. 8: the sum over bins of the squared difference between a simulation and the survey."""

    def __init__(
        self, population: Population, survey: Survey, fixed: Mapping[str, float], volumes: Any
    ) -> None:
        self._survey, self._fixed = survey, dict(fixed)
        self._population = population[survey.within_reach(population)]
        if not len(self._population):
            raise InputError(
                "No simulated galaxy is bright enough to be selected, even with no dust."
            )
        self._volume, self._target = volumes[0], survey.real.density(volumes[1])
        if not self._target.any():
            raise InputError("No observed galaxy passes the selection and lies within the bins.")

    def __call__(self, parameters: dict[str, float], seed: int) -> float:
        eda = EDA(**self._fixed, **parameters)
        observed = self._survey.observe(self._population, eda, seed=seed)
        if self._volume is None and not observed.selected.any():
            return 2.0  # as far as two distributions can be
        return float(np.sum((observed.density(self._volume) - self._target) ** 2))


@dataclass(frozen=True, eq=False)
class Posterior:
    """The last generation of an ABC run. Print it for a summary.

    Attributes
    ----------
    samples
        A row per particle: the six parameters, ``weight`` and ``distance``.
    generations
        A row per generation: its ``threshold``, ``simulations`` and ``acceptance``.
    """

    samples: Table
    generations: Table

    @classmethod
    def load(cls, folder: str | PathLike[str]) -> "Posterior":
        """Read the results in an output folder."""
        from dustlaw.tables import read_table

        return cls(*(read_table(Path(folder) / f"{n}.ecsv") for n in ("posterior", "generations")))

    def percentiles(self, name: str, levels: Any = (16, 50, 84)) -> Any:
        """Return weighted percentiles of a parameter."""
        values, weights = np.asarray(self.samples[name]), np.asarray(self.samples["weight"])
        return np.percentile(values, levels, weights=weights, method="inverted_cdf")

    @property
    def median(self) -> EDA:
        """The EDA at each parameter's median."""
        return EDA(**{name: float(self.percentiles(name, 50)) for name in PRIORS})

    @property
    def is_early(self) -> bool:
        """Whether the threshold fell by over a tenth in the last generation."""
        thresholds = np.r_[np.inf, self.generations["threshold"]]
        return not thresholds[-1] > 0.9 * thresholds[-2]

    def draw(self, size: int, seed: int = 0) -> list[EDA]:
        """Return EDAs drawn from the posterior, with which to marginalise over the dust."""
        rows = seeded(seed, "draw").choice(len(self.samples), size, p=self.samples["weight"])
        return [EDA(**{name: float(self.samples[name][row]) for name in PRIORS}) for row in rows]

    def __str__(self) -> str:
        cells = [["parameter", "median", "68% interval"]]
        for name in PRIORS:
            low, middle, high = self.percentiles(name)
            cells.append([name, f"{middle:.2f}", f"{low:.2f} to {high:.2f}"])
        last, weights = self.generations[-1], np.asarray(self.samples["weight"])
        return (
            f"{aligned(cells)}\n\n{len(self.generations)} generations and "
            f"{self.generations['simulations'].sum()} simulations. The last accepted "
            f"{last['acceptance']:.1%}, and is worth {1 / np.sum(weights**2):.0f} equal samples."
        ) + "\nThe threshold is still falling, so these intervals are too wide." * self.is_early


def _claim(out: Path, settings: dict[str, Any]) -> None:
    path = out / "settings.json"
    if (out / "history.db").exists() or (out / "fits").exists():
        try:
            earlier = json.loads(path.read_bytes())
        except (OSError, ValueError):
            earlier = {}
        refuse_other_run(out, [key for key in settings if earlier.get(key) != settings[key]])
    write_atomically(path, json.dumps(settings, indent=1))


def _digest(*arrays: Any) -> str:
    return hashlib.sha256(b"".join(np.ascontiguousarray(a).data for a in arrays)).hexdigest()


@contextmanager
def _runner(distance: Distance, jobs: int | None, client: Any) -> Iterator[tuple[Callable, int]]:
    """Yield a function that runs batches of proposals, and the number of workers behind it."""
    from dustlaw.population.sampling import accepted_in, install

    if client is not None:
        client.wait_for_workers(1)
        (sent,) = client.scatter([distance], broadcast=True, hash=False)

        def on_cluster(simulate_one: Any, batches: list[list[int]]) -> Any:
            submit = partial(client.submit, accepted_in, simulate_one, pure=False)
            return client.gather([submit(seeds, sent) for seeds in batches])

        yield on_cluster, len(client.nthreads())
    elif (workers := available_cores(jobs)) == 1:
        yield (lambda one, batches: (accepted_in(one, seeds, distance) for seeds in batches)), 1
    else:
        with local_pool(workers, partial(install, distance)) as pool:
            yield (lambda one, b: pool.map(partial(accepted_in, one, distance=None), b)), workers


def _stored(history: Any, fixed: Mapping[str, float], out: Path) -> Posterior:
    """Write the latest generation as plain tables."""
    particles = history.get_population().particles
    samples = Table({n: [p.parameter.get(n, fixed.get(n)) for p in particles] for n in PRIORS})
    weights = np.array([p.weight for p in particles])
    samples["weight"], samples["distance"] = (
        weights / weights.sum(),
        [p.distance for p in particles],
    )
    samples.meta["format_version"] = FORMAT_VERSION
    rows = history.get_all_populations().query("t >= 0")
    generations = Table(
        {"threshold": rows["epsilon"].values, "simulations": rows["samples"].values}
    )
    generations["acceptance"] = len(samples) / generations["simulations"]
    write_atomically(out / "generations.ecsv", ecsv_text(generations))
    write_atomically(out / "posterior.ecsv", ecsv_text(samples))
    return Posterior(samples, generations)


def run_abc(
    population: Population,
    survey: Survey,
    out: str | PathLike[str],
    *,
    simulation_volume: u.Quantity | None = None,
    survey_volume: u.Quantity | None = None,
    priors: Mapping[str, Any] | None = None,
    particles: int = 500,
    generations: int = 60,
    min_acceptance: float = 0.05,
    seed: int = 0,
    jobs: int | None = None,
    client: Any = None,
    progress: bool = True,
) -> Posterior:
    """Infer the EDA under which a population looks like a survey. Call it again to resume.

    Parameters
    ----------
    simulation_volume, survey_volume
        Comoving volumes, to compare number densities. Without them, distributions are normalised.
    priors
        Replacements for Table 1's: ``(low, high)``, or a number to fix a parameter.
    generations, min_acceptance
        Stop after this many generations, or after three in a row that accept a smaller fraction.
    client
        A Dask client to run on, in place of ``jobs`` local processes.
    """
    with needs_extra("abc"):
        import pyabc

    from dustlaw.population import sampling

    chosen: dict[str, Any] = dict(PRIORS)
    for name, spec in (priors or {}).items():
        if name not in PRIORS:
            raise unknown("EDA parameter", name, PRIORS)
        if not isinstance(prior := as_distribution(spec, name), Uniform | Fixed):
            raise InputError(f"The prior on {name} must be [low, high] or a number.")
        chosen[name] = prior
    fixed = {name: prior.value for name, prior in chosen.items() if isinstance(prior, Fixed)}
    if (simulation_volume is None) != (survey_volume is None):
        raise InputError("Give both volumes, to compare number densities, or neither.")
    if not (20 <= particles <= 10**5 and generations >= 1 and 0 <= min_acceptance < 1):
        raise InputError("ABC needs 20 to 100,000 particles, a generation, and min_acceptance < 1.")
    if len(fixed) == len(PRIORS):
        raise InputError("Every parameter is fixed, so there is nothing to infer.")
    distance = Distance(population, survey, fixed, (simulation_volume, survey_volume))
    distance({name: sum(p.support) / 2 for name, p in chosen.items() if name not in fixed}, seed)
    settings = {
        "population": _digest(population.light.intrinsic, *population.properties.values()),
        "survey": [_digest(*survey.real.magnitudes.values(), survey.errors), dict(survey.limits)],
        "volumes": [volume_mpc3(simulation_volume), volume_mpc3(survey_volume)],
        "priors": repr(chosen),
        "particles": particles,
        "seed": int(seed),
    }
    logging.getLogger("ABC").setLevel(logging.WARNING)
    with locked(out := Path(out)), _runner(distance, jobs, client) as (run, workers):
        _claim(out, settings)
        free = {
            n: pyabc.RV("uniform", p.low, p.high - p.low)
            for n, p in chosen.items()
            if n not in fixed
        }
        database, posterior = f"sqlite:///{(out / 'history.db').resolve()}", None
        history = pyabc.History(database)
        while True:  # pyabc is loaded afresh for each generation, so a resumed run is the same
            done = history.id is not None and history.n_populations
            if done:
                posterior = _stored(history, fixed, out)
                slow = posterior.generations["acceptance"][-SLOW_GENERATIONS:] < min_acceptance
                if done >= generations or slow.sum() == SLOW_GENERATIONS:
                    return posterior
            abc = pyabc.ABCSMC(
                sampling.model,
                pyabc.Distribution(free),
                sampling.statistic_as_distance,
                population_size=particles,
                # Twice pyabc's variance, with which a few particles would take most of the weight.
                transitions=pyabc.MultivariateNormalTransition(scaling=2),
                eps=pyabc.MedianEpsilon(
                    initial_epsilon="from_sample" if done else np.inf,
                    weighted=False,
                    median_multiplier=STRICTLY_BELOW,
                ),
                sampler=sampling.SeededSampler(run, workers, seed, progress),
            )
            if done:
                abc.load(database, history.id)
            else:
                abc.new(database, {"distance": 0.0})
            history = abc.run(max_nr_populations=1)
