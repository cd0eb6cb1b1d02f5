"""Bounded least squares of one law to many curves at once.

Linear parameters are solved for exactly. The others start from the best cells of a grid, on which
every curve's cost is one matrix product, and are refined by Levenberg-Marquardt steps.
"""

from dataclasses import dataclass

import numpy as np

from dustlaw.arrays import Array
from dustlaw.curves.library import without_gaps
from dustlaw.curves.linear import bounded_solve, gram, solve
from dustlaw.laws import Law

GRID_POINTS = {0: 1, 1: 48, 2: 32}  # along each axis, by the number of axes
GRID_CELLS = 30_000  # curves times grid points at a time
MAX_STARTS, WORTH_TRYING = 10, 3.0  # a start's cost, relative to the curve's best
TRIAL_STEPS, KEPT_STARTS, MAX_STEPS = 8, 3, 200
CONVERGED = 1e-9  # the expected relative gain of another step


@dataclass
class _Trials:
    """Attempts at some curves. Parameters are ordered linear first."""

    curve: Array
    parameters: Array
    cost: Array
    normal: Array  # JᵀJ
    gradient: Array  # Jᵀ(data - model)

    def __getitem__(self, rows: Array) -> "_Trials":
        return _Trials(*(array[rows] for array in vars(self).values()))

    def __setitem__(self, rows: Array, other: "_Trials") -> None:
        for name, array in vars(self).items():
            array[rows] = getattr(other, name)

    def best(self, count: int) -> "_Trials":
        """Return the ``count`` lowest of each curve, in the order of the curves."""
        order = np.lexsort((self.cost, self.curve))
        curve = self.curve[order]
        return self[order[np.arange(len(order)) - np.searchsorted(curve, curve) < count]]


class Solver:
    """Fits one law to curves on one grid of wavelengths."""

    def __init__(self, law: Law, wave_aa: Array) -> None:
        self._law, self._wave_aa = law, wave_aa
        linear = [name for name in law.param_names if name in law.linear_parameters]
        self._names = linear + [name for name in law.param_names if name not in linear]
        self._k = len(linear)
        self._low, self._high = np.reshape([law.limits()[name] for name in self._names], (-1, 2)).T
        self._tabulate()

    def _formula(self, linear: Array, others: Array) -> Array:
        values = dict(zip(self._names, [*linear, *others.T[..., None]], strict=True))
        return self._law.formula(self._wave_aa, *(values[name] for name in self._law.param_names))

    def _columns(self, others: Array, spare: int = 0) -> Array:
        """Return each linear parameter's term, ``spare`` empty rows, and the curve without them."""
        columns = np.empty((self._k + spare + 1, len(others), len(self._wave_aa)))
        terms = self._formula(np.eye(self._k, self._k + 1)[..., None, None], others)
        columns[-1] = terms[-1] if self._k else terms
        if self._k:
            np.subtract(terms[:-1], terms[-1], out=columns[: self._k])
        return columns

    def _search_grid(self) -> Array:
        names, k = self._names[self._k :], self._k
        if hasattr(self._law, "search_grid"):
            return np.stack([self._law.search_grid()[name] for name in names], axis=-1)
        axes = []
        for name, low, high in zip(names, self._low[k:], self._high[k:], strict=True):
            default = getattr(getattr(self._law, name, None), "default", 0.0)
            start, stop = self._law.flat_prior.get(name, (default - 1, default + 1))
            ends = np.arcsinh([max(low, 4 * start - 3 * stop), min(high, 4 * stop - 3 * start)])
            count = GRID_POINTS.get(len(names), max(int(2000 ** (1 / max(len(names), 1))), 2))
            axes.append(np.clip(np.sinh(np.linspace(ends[0], ends[1], count + 1))[1:], low, high))
        return np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1) if axes else np.empty((1, 0))

    def _tabulate(self) -> None:
        grid, k = self._search_grid(), self._k
        self._shape, self._grid = grid.shape[:-1], grid.reshape(np.prod(grid.shape[:-1]), -1)
        with np.errstate(all="ignore"):
            columns = self._columns(self._grid)
        usable = np.all(abs(columns) < 1e30, axis=(0, 2))
        columns[:, ~usable] = 0
        terms, offset = columns[:k].transpose(1, 2, 0), columns[-1]
        sizes = np.linalg.norm(terms, axis=1, keepdims=True) + 1e-300
        inverse = np.linalg.pinv(terms / sizes, 1e-9) / sizes.transpose(0, 2, 1)
        orthonormal = np.linalg.svd(terms / sizes, full_matrices=False)[0]
        shift = np.einsum("gkm,gm->gk", inverse, offset)
        remainder = offset - np.einsum("gmk,gk->gm", terms, shift)
        self._bounded = np.flatnonzero(np.isfinite(self._low[:k]) | np.isfinite(self._high[:k]))
        rows = [
            -2 * remainder[None],
            orthonormal.transpose(2, 0, 1),
            inverse.transpose(1, 0, 2)[self._bounded],
        ]
        self._table = np.concatenate(rows).transpose(0, 2, 1).copy()
        self._constant = np.where(usable, np.sum(remainder**2, axis=1), np.inf)
        self._shift, self._variance = shift.T, np.sum(inverse**2, axis=2).T + 1e-300

    def _starts(self, curves: Array) -> tuple[Array, Array]:
        """Return the curve and grid point of each promising local minimum on the grid."""
        products = curves @ self._table
        cost = products[0] + self._constant + np.sum(curves**2, axis=1, keepdims=True)
        for projection in products[1 : 1 + self._k]:
            cost -= projection**2
        penalty = 0.0
        for j, value in zip(self._bounded, products[1 + self._k :], strict=True):
            value -= self._shift[j]
            excess = value - np.clip(value, self._low[j], self._high[j])
            penalty = np.maximum(penalty, excess**2 / self._variance[j])
        cost = np.fmin(np.maximum(cost + penalty, 0), 1e300)
        lowest = cost <= WORTH_TRYING * cost.min(axis=1, keepdims=True)
        cells, is_minimum = cost.reshape(-1, *self._shape), lowest.reshape(-1, *self._shape)
        for axis in range(1, cells.ndim):
            along, found = np.moveaxis(cells, axis, -1), np.moveaxis(is_minimum, axis, -1)
            found[..., 1:] &= along[..., 1:] <= along[..., :-1]
            found[..., :-1] &= along[..., :-1] <= along[..., 1:]
        curve, point = np.nonzero(lowest)
        order = np.lexsort((cost[curve, point], curve))
        kept = order[np.arange(len(order)) - np.searchsorted(curve, curve) < MAX_STARTS]
        return curve[kept], point[kept]

    def _evaluate(self, curve: Array, others: Array, data: Array, known: Array | None) -> _Trials:
        k, n_others = self._k, others.shape[1]
        columns = self._columns(others, n_others)
        model = columns[-1].copy()
        np.subtract(data[curve], model, out=columns[-1])
        weight = 1.0 if known is None else known[curve]
        linear = np.empty((len(curve), 0))
        if k:
            terms = [*columns[:k], columns[-1]]
            products = gram(terms if known is None else [term * weight for term in terms])
            linear = bounded_solve(
                products[:, :k, :k], products[:, :k, k], self._low[:k], self._high[:k]
            )
            fitted = np.einsum("nk,knm->nm", linear, columns[:k])
            model += fitted
            columns[-1] -= fitted
        for j in range(n_others):
            moved, step = others.copy(), 1e-7 * (abs(others[:, j]) + 0.01)
            moved[:, j] += step
            np.subtract(self._formula(linear.T[..., None], moved), model, out=columns[k + j])
            columns[k + j] /= step[:, None]
        if known is not None:
            columns *= weight
        products = gram(columns)
        cost = np.where(np.isfinite(products).all(axis=(1, 2)), products[:, -1, -1], np.inf)
        return _Trials(
            curve, np.hstack([linear, others]), cost, products[:, :-1, :-1], products[:, :-1, -1]
        )

    def _descend(self, trials: _Trials, steps: int, data: Array, known: Array | None) -> None:
        k, active = self._k, np.flatnonzero(np.isfinite(trials.cost))
        damping = np.full(len(trials.cost), 1e-4)
        for _ in range(steps if len(self._names) > k else 0):
            now = trials[active]
            pushed_down = (now.parameters <= self._low) & (now.gradient <= 0)
            free = ~(pushed_down | ((now.parameters >= self._high) & (now.gradient >= 0)))
            # Damp relative to the curvature that is left once the linear parameters adapt.
            adapt = solve(now.normal[:, :k, :k], now.normal[:, :k, k:], free[:, :k])
            left = now.normal[:, k:, k:] - now.normal[:, k:, :k] @ adapt
            diagonal = np.einsum("nii->ni", left)
            diagonal[...] = abs(diagonal) * (1 + damping[active, None])
            step = solve(left, now.gradient[:, k:, None], free[:, k:])[..., 0]
            going = np.sum(step * now.gradient[:, k:], axis=1) > CONVERGED * now.cost + 1e-24
            if not len(active := active[going]):
                break
            others = np.clip(now.parameters[going, k:] + step[going], self._low[k:], self._high[k:])
            tried = self._evaluate(now.curve[going], others, data, known)
            better = tried.cost < now.cost[going]
            trials[active[better]] = tried[better]
            damping[active] = np.where(
                better, damping[active] / 5, np.maximum(6 * damping[active], 0.01)
            )

    def fit(self, curves: Array) -> tuple[Array, Array, Array]:
        """Return the parameters, their covariance and the RMSE. Gaps are not finite."""
        finite = np.isfinite(curves)
        data, known = (curves, None) if finite.all() else (without_gaps(curves), finite)
        size = max(GRID_CELLS // len(self._grid), 16)
        with np.errstate(all="ignore"):
            found = [(i, *self._starts(data[i : i + size])) for i in range(0, len(data), size)]
            curve = np.concatenate([first + curve for first, curve, _ in found])
            others = self._grid[np.concatenate([point for _, _, point in found])]
            trials = self._evaluate(curve, others, data, known)
            if len(curve) > KEPT_STARTS * len(np.unique(curve)) / 2:
                self._descend(trials, TRIAL_STEPS, data, known)
                trials = trials.best(KEPT_STARTS)
            self._descend(trials, MAX_STEPS, data, known)
            best, points, count = trials.best(1), finite.sum(axis=1), len(self._names)
            inverse = solve(best.normal, np.broadcast_to(np.eye(count), best.normal.shape))
            variance = np.where(points > count, best.cost / (points - count), np.nan)
            covariance = inverse * variance[:, None, None]
        order = [self._names.index(name) for name in self._law.param_names]
        return (
            best.parameters[:, order],
            covariance[:, order][:, :, order],
            np.sqrt(best.cost / points),
        )
