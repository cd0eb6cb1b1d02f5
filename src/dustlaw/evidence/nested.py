"""Nested sampling with dynesty, 2.1.5 or 3, whose new points come from a batched walk."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import logsumexp

from dustlaw.arrays import Array
from dustlaw.errors import InputError
from dustlaw.evidence.walk import LnLikelihood, Walk

REMAINING_LN_Z = 0.3  # stop when the live points, which are then added, hold no more than this
TARGET_ERROR = 0.2
FIRST_LIVE_POINTS, MIN_EXTRA_LIVE_POINTS, MAX_EXTRA_LIVE_POINTS = 700, 300, 3000
MEMORY_VARIANCE = 0.25  # calibrated on the scatter over seeds; see benchmarks/evidence_scatter.py
Progress = Callable[[int], Any]


@dataclass(frozen=True)
class Sampler:
    """Settings of the sampler, shared by every law in a comparison.

    Parameters
    ----------
    live_points
        The error of ln Z falls as the square root of this. By default there are 700, and a second
        run is added if that leaves an error above 0.2.
    steps
        The most steps that a chain takes towards a new point. It stops sooner once it has
        forgotten where it began.
    """

    live_points: int | None = None
    steps: int = 60

    def __post_init__(self) -> None:
        for name, low, high in (("live_points", 50, 100_000), ("steps", 5, 10_000)):
            value = getattr(self, name)
            if name == "live_points" and value is None:
                continue
            if not (isinstance(value, int | np.integer) and low <= value <= high):
                raise InputError(f"{name} must be a whole number from {low} to {high}: {value!r}.")


@dataclass(frozen=True, eq=False)
class NestedRun:
    """The weighted points of a run, in order of likelihood."""

    cube: Array
    ln_likelihood: Array
    ln_weight: Array  # normalised
    ln_z: float
    ln_z_err: float
    n_calls: int

    def resample(self, size: int, rng: np.random.Generator) -> Array:
        """Return the indices of ``size`` equally weighted posterior points, in random order."""
        cumulative = np.cumsum(np.exp(self.ln_weight))
        positions = (rng.random() + np.arange(size)) / size * cumulative[-1]
        return rng.permutation(np.searchsorted(cumulative, positions))


def _merged(first: NestedRun, second: NestedRun, share: float) -> NestedRun:
    """Average two independent runs, giving ``share`` of the weight to the first."""
    ln_likelihood = np.r_[first.ln_likelihood, second.ln_likelihood]
    order = np.argsort(ln_likelihood)
    return NestedRun(
        cube=np.vstack([first.cube, second.cube])[order],
        ln_likelihood=ln_likelihood[order],
        ln_weight=np.r_[first.ln_weight + np.log(share), second.ln_weight + np.log1p(-share)][
            order
        ],
        ln_z=share * first.ln_z + (1 - share) * second.ln_z,
        ln_z_err=float(np.hypot(share * first.ln_z_err, (1 - share) * second.ln_z_err)),
        n_calls=first.n_calls + second.n_calls,
    )


def _memory_inflation(memory: list[tuple[float, float]], ln_l: Array, ln_weight: Array) -> float:
    """Return the factor by which chains that remember their start widen the error of ln Z.

    An error in the volume at one likelihood matters as much as the posterior mass above it.
    """
    if not memory:
        return 1.0
    correlation = np.minimum(np.interp(ln_l, *np.transpose(memory)), 0.99)
    mass_above = 1 - np.cumsum(np.exp(ln_weight))
    excess = np.average(correlation / (1 - correlation), weights=mass_above**2 + 1e-30)
    return float(np.sqrt(1 + MEMORY_VARIANCE * excess))


def _walked_in_batch(_: Any) -> None:
    """Stand as dynesty's per-point sampling function; `_Queue.map` does all points at once."""
    raise AssertionError("dynesty bypassed the queue")


class _Queue:
    """Takes the place of a process pool, to be handed every queued point together."""

    def __init__(self, walk: Walk, size: int) -> None:
        import dynesty

        self.walk, self.size = walk, size
        self.sampler: Any = None
        self.method: Any = _walked_in_batch
        self._new_point: Callable[..., Any] = lambda u, ln_l, calls: (u, u, ln_l, calls, None)
        if not dynesty.__version__.startswith("2."):
            from dynesty.internal_samplers import InternalSampler, SamplerReturn

            members = {"sample": staticmethod(_walked_in_batch)}
            self.method = type("BatchedWalk", (InternalSampler,), members)()
            self._new_point = lambda u, ln_l, calls: SamplerReturn(
                u=u, v=u, logl=ln_l, ncalls=calls, tuning_info=None, evaluation_history=[],
                proposal_stats=None,
            )  # fmt: skip

    def map(self, function: Callable[[Any], Any], items: Iterable[Any]) -> list[Any]:
        requests = list(items)
        if function is not _walked_in_batch:
            return [function(request) for request in requests]
        threshold = requests[0].loglstar
        live_u, live_ln_l = self.sampler.live_u, self.sampler.live_logl
        points = self.walk.advance(live_u, live_ln_l, threshold, len(requests))
        return [self._new_point(*point) for point in zip(*points, strict=True)]


def _run_once(
    ln_likelihood: LnLikelihood,
    n_dimensions: int,
    live_points: int,
    steps: int,
    rng: np.random.Generator,
    progress: Progress | None,
) -> NestedRun:
    import dynesty

    walk = Walk(ln_likelihood, steps, rng)
    live_u = rng.random((live_points, n_dimensions))
    live_ln_l = walk.evaluate(live_u)
    if not np.isfinite(live_ln_l).any():
        raise InputError("The likelihood is zero for every draw from the prior.")
    queue = _Queue(walk, 2 * live_points // 5)
    queue.sampler = nested = dynesty.NestedSampler(
        lambda point: float(walk.evaluate(point[None])[0]),
        lambda point: point,
        n_dimensions,
        nlive=live_points,
        bound="none",
        sample=queue.method,
        live_points=[live_u, live_u.copy(), live_ln_l],
        rstate=rng,
        pool=queue,
        queue_size=queue.size,
        update_interval=10**15,  # there is no bound to update
    )
    nested.update_bound_if_needed(-np.inf, force=True)  # skips dynesty's one-by-one first phase
    reported = 0
    for _ in nested.sample(dlogz=REMAINING_LN_Z, save_bounds=False):
        if progress is not None and walk.n_calls > reported:
            progress(walk.n_calls - reported)
            reported = walk.n_calls
    nested.add_final_live(print_progress=False)
    results = nested.results
    queue.sampler = None  # the cycle would keep this run in memory during the next
    ln_weight = results["logwt"] - logsumexp(results["logwt"])
    inflation = _memory_inflation(walk.memory, results["logl"], ln_weight)
    error = results["logzerr"][-1]
    if np.isnan(error):  # dynesty 2 with points of zero likelihood: use Skilling's sqrt(H / N)
        held = np.isfinite(ln_weight)
        information = np.exp(ln_weight[held]) @ results["logl"][held] - results["logz"][-1]
        error = np.sqrt(information / live_points)
    return NestedRun(
        cube=results["samples_u"],
        ln_likelihood=results["logl"],
        ln_weight=ln_weight,
        ln_z=float(results["logz"][-1]),
        ln_z_err=float(error) * inflation,
        n_calls=walk.n_calls,
    )


def run_nested(
    ln_likelihood: LnLikelihood,
    n_dimensions: int,
    sampler: Sampler,
    rng: np.random.Generator,
    progress: Progress | None = None,
) -> NestedRun:
    """Integrate a likelihood over the unit cube. ``progress`` is told of each batch's calls."""
    if n_dimensions == 0:
        raise InputError("Every parameter is fixed, so there is nothing to sample.")
    first = sampler.live_points or FIRST_LIVE_POINTS
    run = _run_once(ln_likelihood, n_dimensions, first, sampler.steps, rng, progress)
    if sampler.live_points is None and run.ln_z_err > TARGET_ERROR:
        needed = 1.15 * first * (run.ln_z_err / TARGET_ERROR) ** 2 - first
        extra = int(np.clip(needed, MIN_EXTRA_LIVE_POINTS, MAX_EXTRA_LIVE_POINTS))
        second = _run_once(ln_likelihood, n_dimensions, extra, sampler.steps, rng, progress)
        run = _merged(run, second, first / (first + extra))
    return run
