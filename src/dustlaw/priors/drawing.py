"""Drawing dust for many galaxies whose properties are known."""

from collections.abc import Mapping

import numpy as np

from dustlaw.arrays import Array
from dustlaw.priors.distributions import Normal
from dustlaw.priors.dust_model import DustModel
from dustlaw.priors.host import Host, Known

UNIT_NORMAL = Normal()
STANDS_FOR = {"z_gas_latent": "z_gas", "radius_latent": "sigma_sfr"}


def properties_needed(dust: DustModel) -> list[str]:
    """Return the galaxy properties without which a prescription cannot be drawn."""
    sampled = dust.prior.sampled(Known())
    return ["log_mstar", "sfr", *(STANDS_FOR[name] for name in STANDS_FOR if name in sampled)]


def draw_dust(
    dust: DustModel, properties: Mapping[str, Array], rng: np.random.Generator
) -> dict[str, Array]:
    """Return A_V, the law's parameters and ``cos_i``, which is isotropic wherever it is NaN."""
    size = len(properties["log_mstar"])
    values = {
        name: rng.standard_normal(size)
        if prior == UNIT_NORMAL
        else prior.quantile(rng.random(size))
        for name, prior in dust.prior.sampled(Known()).items()
        if name not in STANDS_FOR
    }
    if (cos_i := properties.get("cos_i")) is not None:
        values["cos_i"] = np.where(np.isnan(cos_i), values["cos_i"], cos_i)
    values |= {name: properties[name] for name in STANDS_FOR.values() if name in properties}
    host = Host(properties["log_mstar"], properties["sfr"], np.zeros(1))
    return dust.prior.derive(values, host) | {"cos_i": values["cos_i"]}
