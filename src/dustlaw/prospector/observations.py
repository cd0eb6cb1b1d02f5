"""Data, predictions and the likelihood, in the same form for Prospector 1 and Prospector 2."""

import copy
import hashlib
from collections.abc import Mapping
from importlib.util import find_spec
from typing import Any

import numpy as np

from dustlaw.arrays import Array
from dustlaw.errors import InputError
from dustlaw.evidence.likelihood import Photometry

PROSPECTOR_2 = find_spec("prospect.observation") is not None


def _as_applied(filters: Any) -> list[Any]:
    """Return a list of filters, or a FilterSet's at the wavelengths where it applies them.

    Those are up to one grid step bluer than its filters say, which matters for a line at an edge.
    """
    if not hasattr(filters, "filters"):
        return filters
    applied = [copy.copy(one) for one in filters.filters]
    for one in applied:
        one._wavelength = filters.lam[0] * np.exp(filters.dlnlam * np.r_[one.inds])
    return applied


class Observations:
    """A user's ``obs``, which is left unchanged.

    Attributes
    ----------
    filters, photometry
        The bands that are not masked.
    only_photometry
        Whether there are no other data.
    interpolates
        Whether Prospector interpolates spectra on to the filters, or the filters on to spectra.
    """

    def __init__(self, obs: Any, noise: Any = None) -> None:
        self.noise = noise or (None, None)
        arrays: list[Any] = []
        if PROSPECTOR_2:
            parts = self._read_list(obs, noise)
            arrays = [[o.flux, o.uncertainty, o.wavelength, o.mask] for o in self.obs]
        else:
            parts = self._read_dictionary(obs)
            arrays = [[self.obs.get(key) for key in ("spectrum", "unc", "wavelength", "mask")]]
        listed = [(f, *row) for part in parts for f, *row in zip(*part, strict=True)]
        self._used = np.array([row[3] for row in listed], dtype=bool)
        self.filters = [row[0] for row in listed if row[3]]
        maggies, errors = np.reshape([row[1:3] for row in listed if row[3]], (-1, 2)).T
        self.photometry = Photometry(
            tuple(f.name for f in self.filters),
            np.array([f.wave_effective for f in self.filters]),
            maggies,
            errors,
            np.zeros(len(maggies), dtype=bool),
        )
        arrays += [[maggies, errors], *([f.wavelength, f.transmission] for f in self.filters)]
        numbers = (np.asarray(a, float).tobytes() for row in arrays for a in row if a is not None)
        self.fingerprint = hashlib.sha256(b"".join(numbers)).hexdigest()

    def _read_dictionary(self, obs: Any) -> list[tuple[Any, ...]]:
        from prospect.utils.obsutils import fix_obs

        if not isinstance(obs, Mapping):
            raise InputError("With Prospector 1, obs must be a dictionary.")
        try:
            self.obs = fix_obs({"wavelength": None, **obs})
        except (AssertionError, KeyError, TypeError) as error:
            raise InputError(
                "obs needs filters, maggies and maggies_unc as arrays of one length, or "
                f"wavelength, spectrum and unc; Prospector refuses it: {error!r}"
            ) from None
        self.only_photometry = self.obs["spectrum"] is None
        filters = self.obs.get("filters")
        self.interpolates = hasattr(filters, "filters")
        if self.obs["maggies"] is None:
            return []
        columns = (self.obs[key] for key in ("maggies", "maggies_unc", "phot_mask"))
        return [(_as_applied(filters), *columns)]

    def _read_list(self, obs: Any, noise: Any) -> list[tuple[Any, ...]]:
        listed = obs if isinstance(obs, list | tuple) else [obs]
        if noise or not all(hasattr(one, "rectify") for one in listed):
            raise InputError(
                "With Prospector 2, obs must be a list of observations, each with its own noise."
            )
        self.obs = [copy.copy(one) for one in listed if np.ndim(one.flux)]
        for one in self.obs:
            one.rectify()
        self.as_given = [copy.copy(one) for one in self.obs]  # predictions write to self.obs
        photometry = [one for one in self.obs if one.kind == "photometry"]
        self.only_photometry, self.interpolates = len(photometry) == len(self.obs), True
        return [
            (_as_applied(one.filterset), one.flux, one.uncertainty, one.mask) for one in photometry
        ]

    def noise_models(self) -> list[Any]:
        """Return the user's noise models."""
        return [one.noise for one in self.obs] if PROSPECTOR_2 else list(self.noise)

    def predict(self, model: Any, theta: Array, sps: Any) -> tuple[Array, float]:
        """Return the maggies in `filters`, and the surviving mass fraction."""
        if PROSPECTOR_2:
            predictions, surviving = model.predict(theta, self.obs, sps=sps)
            pairs = zip(predictions, self.obs, strict=True)
            maggies = np.concatenate([[], *(p for p, one in pairs if one.kind == "photometry")])
        else:
            _, maggies, surviving = model.predict(theta, self.obs, sps=sps)
        return np.atleast_1d(maggies)[: len(self._used)][self._used], float(surviving)

    def ln_likelihood(self, model: Any, theta: Array, sps: Any) -> float:
        """Return the normalised log likelihood of all the data."""
        if not PROSPECTOR_2:
            from prospect.fitting import lnprobfn

            return np.asarray(lnprobfn(theta, model, self.obs, sps, self.noise, nested=True)).item()
        model.set_parameters(theta)
        for one in self.obs:
            if one.noise is not None:
                one.noise.update(**model.params)
        try:
            predictions, _ = model.predict(theta, self.obs, sps=sps)
        except ValueError:  # how a source rejects a sample
            return -np.inf
        total = sum(map(_ln_likelihood_of, predictions, self.obs))
        return np.asarray(total + getattr(model, "_ln_eline_penalty", 0.0)).item()


def _ln_likelihood_of(prediction: Array, observation: Any) -> float:
    """Return Prospector 2's likelihood, but for its Gaussian, which scales χ² by ln 2π (#400)."""
    from prospect.likelihood.noise_model import NoiseModel

    noise = observation.noise or NoiseModel()
    theirs = noise.lnlike(prediction, observation)
    if type(noise).lnlikelihood is not NoiseModel.lnlikelihood or noise.f_outlier != 0:
        return theirs
    residual = (observation.flux - prediction)[observation.mask]
    return -0.5 * np.sum(residual**2 / noise.Sigma + np.log(2 * np.pi * noise.Sigma))
