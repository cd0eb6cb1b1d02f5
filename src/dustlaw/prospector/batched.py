"""A Prospector model's prior transform and dependants, for a batch along each array's last axis.

With the samples last, most dependency functions, users' own included, work as they are written.
"""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
from prospect.models import priors, transforms
from prospect.sources.constants import cosmo

from dustlaw.arrays import Array
from dustlaw.priors import LogUniform, Normal, StudentT, TruncatedNormal, Uniform
from dustlaw.prospector.beta_priors import BetaTransform, is_beta
from dustlaw.prospector.entries import DerivedShape, DustPrior, ShapeElement, inputs_of
from dustlaw.prospector.history import as_batch
from dustlaw.sed.distance import Cosmos
from dustlaw.starlight.ages import masses_from_sfr_ratios

Values = dict[str, Array]
Transform = Callable[[Array], Array]

EQUIVALENTS: dict[type, tuple[Callable[..., Any], tuple[str, ...]]] = {
    priors.Uniform: (Uniform, ("mini", "maxi")),
    priors.TopHat: (Uniform, ("mini", "maxi")),
    priors.LogUniform: (LogUniform, ("mini", "maxi")),
    priors.Normal: (Normal, ("mean", "sigma")),
    priors.ClippedNormal: (TruncatedNormal, ("mean", "sigma", "mini", "maxi")),
    priors.StudentT: (StudentT, ("mean", "scale")),
}
MAX_REDSHIFT = 30.0


def _transform(prior: Any, size: int) -> Transform:
    """Return a prior's transform, avoiding scipy.stats for the common ones."""
    kind, params = type(prior), prior.params
    if isinstance(prior, DustPrior):
        return prior.wrapped.quantile
    if is_beta(prior):
        return BetaTransform(prior)
    if kind in EQUIVALENTS and np.all(np.equal(params.get("df", 2), 2)):
        make, names = EQUIVALENTS[kind]
        columns = [np.broadcast_to(params[name], size).astype(float) for name in names]
        each = [make(*row).quantile for row in zip(*columns, strict=True)]
        return lambda cube: np.array([q(row) for q, row in zip(each, cube, strict=True)])
    if kind is priors.Beta and np.all(np.equal(params["beta"], 1)):
        low, high, alpha = (np.reshape(params[n], (-1, 1)) for n in ("mini", "maxi", "alpha"))
        return lambda cube: low + (high - low) * cube ** (1 / alpha)
    return lambda cube: prior.unit_transform(cube.T).T


def _durations_yr(agebins: Array) -> Array:
    edges = np.exp(np.log(10) * agebins)
    return edges[:, 1] - edges[:, 0]


def _masses_from_ratios(values: Values) -> Array:
    ratios = np.atleast_2d(values["logsfr_ratios"]).T
    shares = masses_from_sfr_ratios(ratios, _durations_yr(values["agebins"]).T)
    return shares.T * 10.0 ** values["logmass"]


def _masses_from_fractions(values: Values) -> Array:
    left = np.cumprod(np.atleast_2d(values["z_fraction"]), axis=0)
    sfr = -np.diff(left, axis=0, prepend=1.0, append=0.0)
    mass = sfr * _durations_yr(values["agebins"])
    return mass * (values["total_mass"] / mass.sum(axis=0))


def _bins(*edges: Any) -> Array:
    rows = np.array(np.broadcast_arrays(*edges))
    return np.stack([rows[:-1], rows[1:]], axis=1)


def _scaled_bins(cosmos: Cosmos, values: Values) -> Array:
    log_age, bins = np.log10(cosmos.age_yr(values["zred"])), values["agebins"]
    middle = np.linspace(bins[1, 1], log_age + np.log10(0.85), len(bins) - 2)
    return _bins(*bins[0], *middle, log_age)


def _beta_bins(cosmos: Cosmos, values: Values) -> Array:
    log_age, count = np.log10(cosmos.age_yr(values["zred"])), len(values["agebins"])
    last = log_age + np.log10(0.9)
    near = _bins(0.0, 7.47712, *np.linspace(8.0, last, count - 2), log_age)
    far = _bins(0.0, *np.linspace(7.1295, last, count)[1:], log_age)
    return np.where(values["zred"] <= 3, near, far)


def _dependant(function: Any, cosmos: Cosmos) -> Callable[[Values], Array]:
    if isinstance(function, DerivedShape):
        return function.batch
    if isinstance(function, ShapeElement):
        return lambda values: function(values["dust_shape"])[0]
    rewritten: dict[Any, Callable[[Values], Array]] = {
        transforms.logsfr_ratios_to_masses: _masses_from_ratios,
        transforms.zfrac_to_masses: _masses_from_fractions,
        transforms.zred_to_agebins: partial(_scaled_bins, cosmos),
        transforms.zred_to_agebins_pbeta: partial(_beta_bins, cosmos),
        transforms.tage_from_tuniv: lambda v: 1e-9 * cosmos.age_yr(v["zred"]) * v["tage_tuniv"],
    }
    names = inputs_of(function)
    return rewritten.get(function, lambda v: function(**{n: v[n] for n in names if n in v}))


class BatchedModel:
    """Maps points of the unit cube to the values of a model's parameters.

    Attributes
    ----------
    varying
        The free parameters, and those that depend on them.
    unused
        Those of them on which nothing depends.
    """

    def __init__(self, model: Any, defaults: Mapping[str, Any]) -> None:
        entries = model.config_dict
        self._free = [
            (name, rows, _transform(entries[name]["prior"], rows.stop - rows.start))
            for name, rows in model.theta_index.items()
        ]
        cosmos = Cosmos(cosmo, (0.0, MAX_REDSHIFT))
        self.varying, used = set(model.theta_index), set()
        self._dependants = []
        for name, described in entries.items():
            function = described.get("depends_on")
            if function and self.varying.intersection(inputs := inputs_of(function)):
                self._dependants.append((name, _dependant(function, cosmos)))
                self.varying.add(name)
                used.update(inputs)
        self.unused = self.varying - used
        self._constants = {
            name: as_batch(name, np.atleast_1d(value))
            for name, value in (dict(defaults) | model.params).items()
        }

    def __call__(self, cube: Array) -> Values:
        """Return every parameter at (samples, dimensions) points. Constants have one sample."""
        values, cube = self._constants.copy(), cube.T
        for name, rows, transform in self._free:
            value = transform(cube[rows])
            values[name] = value[0] if len(value) == 1 else value
        for name, function in self._dependants:
            values[name] = function(values)
        return values
