"""New points for nested sampling: many Metropolis chains, advanced together."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from dustlaw.arrays import Array
from dustlaw.evidence.frame import Frame

LnLikelihood = Callable[[Array], Array]

ACCEPTANCE = 0.3
DIRECTIONS_PER_MOVE = 3
STEPS_PER_CHECK = 6
FORGOTTEN = 0.25  # chains stop once their correlation with where they began is below this
SLOWEST = 3
MAX_SIGMA = 8.0  # beyond it the unit cube has no floating-point numbers left


def _norms(points: Array) -> Array:
    return np.einsum("ij,ij->j", points, points)


def _correlation(start: Array, end: Array) -> float:
    """Return the correlation of start with end, over the few dimensions where it is highest.

    A mean over all would let parameters that the data ignore stop the chains too soon.
    """
    start, end = (x - x.mean(axis=1, keepdims=True) for x in (start, end))
    products = np.einsum("ij,ij->i", start, end) ** 2
    squares = products / (_norms(start.T) * _norms(end.T) + 1e-300)
    return float(np.sqrt(np.mean(np.sort(squares)[-SLOWEST:])))


@dataclass
class _Chains:
    points: Array  # (dimensions, chains), where the prior is a unit Gaussian
    framed: Array
    ln_l: Array
    calls: Array


class Walk:
    """Draws from the prior above a likelihood threshold, starting from the live points.

    Proposals are Crank-Nicolson steps in a `Frame`, in all directions and in a few by turns.
    They leave a unit Gaussian unchanged, so parameters that the data ignore cost little.
    """

    def __init__(
        self, ln_likelihood: LnLikelihood, max_steps: int, rng: np.random.Generator
    ) -> None:
        self._ln_likelihood, self._max_steps, self._rng = ln_likelihood, max_steps, rng
        self._strides: list[Array] = []
        self._earlier: list[tuple[Array, Array]] = []
        self.n_calls = 0
        self.memory: list[tuple[float, float]] = []  # each batch's threshold and correlation

    def evaluate(self, cube: Array) -> Array:
        """Return the log likelihood of points in the unit cube."""
        self.n_calls += len(cube)
        ln_l = self._ln_likelihood(cube)
        if np.isnan(ln_l).any():
            raise FloatingPointError("The model gave NaN; check the law and the priors.")
        return ln_l

    def advance(
        self, live: Array, live_ln_l: Array, threshold: float, chains: int
    ) -> tuple[Array, Array, Array]:
        """Return new points, their log likelihoods, and the calls that each took."""
        above = self._rng.permutation(np.flatnonzero(live_ln_l > threshold))
        starts = np.resize(above, chains)
        frame = self._frame(live, live_ln_l, threshold, starts)
        origin = ndtri(live[starts].T, order="C")
        framed_origin = frame.into(origin)
        state = _Chains(origin, framed_origin.copy(), live_ln_l[starts], np.zeros(chains, int))
        self._strides = self._strides or [np.ones((len(origin), 1)) for _ in range(2)]

        for step in range(1, self._max_steps + 1):
            self._step(state, frame, threshold, sparse=step % 2 == 0)
            if step % STEPS_PER_CHECK == 0 or step == self._max_steps:
                correlation = _correlation(framed_origin, state.framed)
                if correlation < FORGOTTEN and step > STEPS_PER_CHECK:
                    break
        self.memory.append((threshold, correlation))
        return ndtr(state.points.T, order="C"), state.ln_l, state.calls

    def _frame(self, live: Array, live_ln_l: Array, threshold: float, starts: Array) -> Frame:
        """Fit to the recently dead points, and to the live ones from which no chain starts."""
        died_after = threshold
        points = [np.delete(live, starts, axis=0)]
        for earlier, earlier_ln_l in self._earlier:
            points.append(earlier[earlier_ln_l < died_after])
            died_after = earlier_ln_l.min()
        self._earlier = [(live.copy(), live_ln_l.copy()), *self._earlier[:1]]
        return Frame(ndtri(np.vstack(points).T))

    def _step(self, state: _Chains, frame: Frame, threshold: float, sparse: bool) -> None:
        rng, (dimensions, chains) = self._rng, state.points.shape
        stride = self._strides[sparse]
        size = np.minimum(stride * rng.lognormal(0, 0.5, chains), 1.0)
        moved = np.full(size.shape, not sparse)
        if sparse:
            moved[
                rng.integers(dimensions, size=(DIRECTIONS_PER_MOVE, chains)), np.arange(chains)
            ] = True
            size *= moved
        framed = np.sqrt(1 - size * size) * state.framed + size * rng.standard_normal(size.shape)
        points = frame.out_of(framed)

        prior_ratio = _norms(state.points) - _norms(points) + _norms(framed) - _norms(state.framed)
        accepted = prior_ratio > -2 * rng.standard_exponential(chains)
        accepted &= abs(points).max(axis=0) < MAX_SIGMA
        if accepted.any():
            state.calls += accepted
            ln_l = self.evaluate(ndtr(points[:, accepted]).T)
            accepted[accepted] = ln_l > threshold
            state.ln_l[accepted] = ln_l[ln_l > threshold]
            np.copyto(state.points, points, where=accepted)
            np.copyto(state.framed, framed, where=accepted)
        surplus = moved @ (accepted - ACCEPTANCE) / np.maximum(moved.sum(axis=1), 1)
        np.clip(stride * np.exp(0.4 * surplus[:, None]), 1e-4, 3.0, out=stride)
