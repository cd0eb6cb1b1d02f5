"""Evidence through Prospector itself: for any model, at Prospector's speed."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from prospect.sources.constants import cosmo

from dustlaw.arrays import Array
from dustlaw.errors import InputError
from dustlaw.evidence.checkpoint import Checkpoint
from dustlaw.prospector.history import PARAMETRIC, History, as_batch, check_history
from dustlaw.prospector.observations import Observations
from dustlaw.prospector.source import ScreenedSource
from dustlaw.sed import TAU_PER_MAG
from dustlaw.sed.model import L_SUN_ERG_S, TEN_PARSECS_MPC, maggies_per_luminosity

PROSPECTOR_L_SUN = 3.846e33 / L_SUN_ERG_S


class DirectProblem:
    """A swapped Prospector model and its data; see `~dustlaw.evidence.problem.Problem`."""

    def __init__(self, model: Any, source: ScreenedSource, observations: Observations) -> None:
        self.model, self.source, self.observations = model, source, observations
        self.dust, self.photometry = source.dust, observations.photometry
        self.names = list(model.theta_labels())
        added = [name for name in source.added if name in model.theta_index]
        self.shape_dimensions = [model.theta_index[name].start for name in added]
        self.reported = [n for n in source.added if n not in ("dust_type", "dust_shape")]
        self._checkpoint = Checkpoint(None)
        self._predicted: dict[bytes, tuple[dict[str, float], Array]] = {}

    def keep_checkpoint(self, path: Path) -> None:
        """Go on from the likelihoods stored at ``path``, and add to them."""
        self._checkpoint = Checkpoint(path)

    def ln_likelihood(self, cube: Array) -> Array:
        def one(point: Array) -> float:
            theta = self.model.prior_transform(point)
            return self.observations.ln_likelihood(self.model, theta, self.source)

        return self._checkpoint.evaluate(one, cube)

    def _predict(self, point: Array) -> tuple[dict[str, float], Array]:
        if (key := point.tobytes()) not in self._predicted:
            theta = self.model.prior_transform(point)
            maggies, surviving = self.observations.predict(self.model, theta, self.source)
            params, setting = self.model.params, self.source.setting
            values = dict(zip(self.names, theta, strict=True))
            values |= {name: params[name].item() for name in self.reported}
            values |= {"a_v": setting("dust2") / TAU_PER_MAG, "redshift": setting("zred")}
            values["log_mstar"] = np.log10(np.sum(params.get("mass", 1.0)) * surviving)
            self._predicted[key] = values | {"sfr": self._sfr(params)}, maggies
        return self._predicted[key]

    def _sfr(self, params: Mapping[str, Array]) -> float:
        source = self.source
        try:
            check_history(source.setting("sfh"), source.tabular, None)
        except InputError:
            return np.nan
        values = {name: np.array([source.setting(name)]) for name in PARAMETRIC}
        values |= {n: as_batch(n, params[n]) for n in ("mass", "agebins") if n in params}
        return History({"mass": np.ones(1)} | values, source.tabular).sfr.item()

    def parameters(self, cube: Array) -> dict[str, Array]:
        rows = [self._predict(point)[0] for point in cube]
        return {name: np.array([row[name] for row in rows]) for name in rows[0]}

    def maggies(self, cube: Array) -> Array:
        return np.array([self._predict(point)[1] for point in cube])

    def spectrum(self, point: Array) -> Array:
        self.model.set_parameters(self.model.prior_transform(point))
        params = self.model.params
        wave_aa, spectrum, _ = self.source.get_galaxy_spectrum(**params)
        redshift = self.source.setting("zred")
        distance_mpc = cosmo.luminosity_distance(redshift).to_value("Mpc") or TEN_PARSECS_MPC
        scale = maggies_per_luminosity(redshift, params.get("lumdist", distance_mpc))
        maggies = spectrum * scale * PROSPECTOR_L_SUN * np.sum(params.get("mass", 1.0))
        wave_aa, bands = wave_aa * (1 + redshift), self.photometry.wave_aa
        low, high = (0.7 * bands.min(), 1.5 * bands.max()) if len(bands) else (1e3, 3e4)
        return np.array([wave_aa, maggies])[:, (wave_aa > low) & (wave_aa < high)]
