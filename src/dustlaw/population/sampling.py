"""How pyabc proposes: each proposal has its own seed, so that workers change nothing."""

# ruff: noqa: NPY002

import threading
from collections.abc import Callable
from itertools import chain
from typing import Any

import numpy as np
from pyabc import DistributionBase, MultivariateNormalTransition, Parameter
from pyabc.sampler import Sampler

from dustlaw.errors import InputError
from dustlaw.priors import Uniform
from dustlaw.progress import progress_bar
from dustlaw.seeds import seeded
from dustlaw.workers import keep_freed_memory

BATCH = 25  # proposals in one task
LEAST_ACCEPTANCE = 1e-3

Distance = Callable[[dict[str, float], int], float]

_here: dict[str, Distance] = {}
_one_at_a_time = threading.Lock()  # pyabc draws from NumPy's global generator


class BoxPrior(DistributionBase):
    """Uniform priors. pyabc's own, through SciPy, would take a sixth of the run."""

    def __init__(self, priors: dict[str, Uniform]) -> None:
        self._spans = {name: prior.support for name, prior in priors.items()}
        self._density = 1 / float(np.prod(np.diff(list(self._spans.values()))))

    def rvs(self) -> Parameter:
        return Parameter({n: np.random.uniform(*span) for n, span in self._spans.items()})

    def pdf(self, x: Parameter) -> float:
        return self._density * all(low <= x[n] <= high for n, (low, high) in self._spans.items())


class Perturbation(MultivariateNormalTransition):
    """pyabc's Gaussian kernel, drawn without pandas, which would take another sixth."""

    def rvs_single(self) -> Parameter:
        centre = self.X.to_numpy()[np.random.choice(len(self.w), p=self.w)]
        moved = np.random.multivariate_normal(centre, self.cov, check_valid="ignore")
        return Parameter(dict(zip(self.X.columns, moved, strict=True)))


def install(distance: Distance) -> None:
    """Give this process the forward model, once, so that tasks need not carry it."""
    _here["distance"] = distance


def model(parameters: Any) -> dict[str, float]:
    """Stand as pyabc's model, whose one summary statistic is the distance itself."""
    return {"distance": _here["distance"](dict(parameters), np.random.randint(2**31))}


def statistic_as_distance(simulated: dict[str, float], observed: dict[str, float]) -> float:
    """Stand as pyabc's distance."""
    return float(simulated["distance"])


def accepted_in(simulate_one: Any, seeds: list[int], distance: Distance | None) -> list[Any]:
    """Return a particle for each seed, or None where it was rejected."""
    keep_freed_memory()
    with _one_at_a_time:
        if distance is not None:
            install(distance)
        state, particles = np.random.get_state(), []
        for seed in seeds:
            np.random.seed(seed)
            particle = simulate_one()
            particles.append(particle if particle.accepted else None)
        np.random.set_state(state)
    return particles


def _refuse_stall(generation: int, tried: int, accepted: int) -> None:
    if tried > (accepted + 10) / LEAST_ACCEPTANCE:
        raise InputError(
            f"Generation {generation} accepted {accepted} of {tried} simulations, so ABC has "
            "stopped; the earlier ones are kept. If this is early, no dust matches the survey "
            "better than hiding every galaxy does: check the volumes, limits and magnitudes."
        )


class SeededSampler(Sampler):
    """Keeps the first accepted proposals of a seeded sequence. ``run`` maps `accepted_in`."""

    def __init__(
        self, run: Callable[[Any, list[list[int]]], Any], workers: int, seed: int, progress: bool
    ) -> None:
        super().__init__()
        self._run, self._workers, self._seed, self._progress = run, workers, seed, progress

    def sample_until_n_accepted(self, n: int, simulate_one: Any, t: int, **_: Any) -> Any:
        sample, rng, tried = self._create_empty_sample(), seeded(self._seed, "abc", str(t)), 0
        with progress_bar(f"Generation {t + 1}", n, "particles", self._progress, leave=None) as bar:
            while sample.n_accepted < n:
                expected = (n - sample.n_accepted) * (tried + 1) / (sample.n_accepted + 1)
                rounds = int(np.clip(expected / (BATCH * self._workers), 1, 20))
                seeds = rng.integers(2**32, size=(rounds * self._workers, BATCH)).tolist()
                for particle in chain.from_iterable(self._run(simulate_one, seeds)):
                    if sample.n_accepted < n:
                        tried += 1
                        if particle is not None:
                            sample.append(particle)
                            bar.update()
                        _refuse_stall(t + 1, tried, sample.n_accepted)
        self.nr_evaluations_ = tried
        return sample
