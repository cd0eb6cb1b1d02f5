"""Inferring the EDA from a survey, by ABC with Population Monte Carlo (section 4 of the paper)."""

import hashlib
import json
import logging
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import astropy.units as u
import numpy as np
from astropy.table import Table

from dustlaw.errors import InputError, needs_extra, unknown
from dustlaw.files import locked, refuse_other_run, write_atomically
from dustlaw.population.population import Population
from dustlaw.population.posterior import Posterior
from dustlaw.population.survey import BINS, Survey, volume_mpc3
from dustlaw.priors import EDA, Fixed, Uniform
from dustlaw.priors.distributions import as_distribution
from dustlaw.priors.eda import PRIORS, smallest_sfr
from dustlaw.seeds import seeded
from dustlaw.workers import available_cores, local_pool

REPEATED = 100  # particles simulated anew, to tell whether noise now sets their distances
STRICTLY_BELOW = 1 - 1e-9  # or the median would never leave the plateau where none is selected


class Distance:
    """Eq. 8: the sum over bins of the squared difference between a simulation and the survey."""

    def __init__(
        self, population: Population, survey: Survey, fixed: Mapping[str, float], volumes: Any
    ) -> None:
        # The SFR that stands in for zero is the whole simulation's, not that of the part in reach.
        self._fixed = {**fixed, "sfr_min": smallest_sfr(population.properties["sfr"])}
        self._survey = survey
        self._population = population[survey.within_reach(population)]
        if not len(self._population):
            raise InputError(
                "No simulated galaxy is bright enough to be selected, even with no dust."
            )
        self._volume, self._target = volumes[0], survey.real.density(volumes[1])
        if not self._target.any():
            raise InputError("No observed galaxy passes the selection.")

    def __call__(self, parameters: dict[str, float], seed: int) -> float:
        eda = EDA(**self._fixed, **parameters)
        observed = self._survey.observe(self._population, eda, seed=seed, selected_only=True)
        if self._volume is None and not observed.selected.any():
            return 2.0  # as far as two distributions can be
        return float(np.sum((observed.density(self._volume) - self._target) ** 2))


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


def _latest(history: Any, fixed: Mapping[str, float], distance: Distance, seed: int) -> Posterior:
    """Return the latest generation of pyabc's history."""
    particles = history.get_population().particles
    samples = Table({n: [p.parameter.get(n, fixed.get(n)) for p in particles] for n in PRIORS})
    weights = np.array([p.weight for p in particles])
    samples["weight"] = weights / weights.sum()
    samples["distance"] = [p.distance for p in particles]
    rows = history.get_all_populations().query("t >= 0")
    generations = Table(
        {"threshold": rows["epsilon"].values, "simulations": rows["samples"].values}
    )
    generations["acceptance"] = len(samples) / generations["simulations"]
    seeds = seeded(seed, "repeat").integers(2**31, size=REPEATED).tolist()
    again = [distance(dict(p.parameter), s) for p, s in zip(particles, seeds, strict=False)]
    samples.meta["passed_again"] = float(np.mean(again <= generations["threshold"][-1]))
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
        Stop after this many generations; or once one accepts a smaller fraction, and its
        threshold has come down to the simulation's own noise.
    client
        A Dask client to run on, in place of ``jobs`` local processes.
    """
    with needs_extra("abc"):
        import pyabc
        from sqlalchemy.exc import DatabaseError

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
    if not (free := {name: prior for name, prior in chosen.items() if name not in fixed}):
        raise InputError("Every parameter is fixed, so there is nothing to infer.")
    distance = Distance(population, survey, fixed, (simulation_volume, survey_volume))
    distance({name: sum(p.support) / 2 for name, p in free.items()}, seed)
    settings = {
        "population": _digest(population.light.intrinsic, *population.properties.values()),
        "survey": [_digest(*survey.real.magnitudes.values(), survey.errors), dict(survey.limits)],
        "volumes": [volume_mpc3(simulation_volume), volume_mpc3(survey_volume)],
        "bins": {"edges": BINS.tolist(), "outer": "open"},
        "priors": repr(chosen),
        "particles": particles,
        "seed": int(seed),
    }
    logging.getLogger("ABC").setLevel(logging.WARNING)
    with locked(out := Path(out)), _runner(distance, jobs, client) as (run, workers):
        _claim(out, settings)
        database = f"sqlite:///{(out / 'history.db').resolve()}"
        try:
            history = pyabc.History(database)
        except DatabaseError:
            raise InputError(f"{out}/history.db is damaged; delete it to start again.") from None
        while True:  # pyabc is loaded afresh for each generation, so a resumed run is the same
            done = history.id is not None and history.n_populations
            if done:
                (posterior := _latest(history, fixed, distance, seed)).write(out)
                # Acceptance is also low on the way down, while the particles lie in several modes.
                slow = posterior.generations["acceptance"][-1] < min_acceptance
                if done >= generations or (slow and not posterior.is_early):
                    return posterior
            abc = pyabc.ABCSMC(
                sampling.model,
                sampling.BoxPrior(free),
                sampling.statistic_as_distance,
                population_size=particles,
                # Twice pyabc's variance, with which a few particles would take most of the weight.
                transitions=sampling.Perturbation(scaling=2),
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
