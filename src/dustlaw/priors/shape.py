"""Priors on a curve's shape, in the form that samplers use."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, Protocol

import numpy as np

from dustlaw.arrays import Array
from dustlaw.priors.distributions import Distribution, Normal, Uniform
from dustlaw.priors.host import ORIENTATIONS, Host, Known, host_properties
from dustlaw.priors.relations import Relation, follow
from dustlaw.priors.tng import MIXTURES, tng_relations

XI = np.array(list(MIXTURES.values()))


class ShapePrior(Protocol):
    """Independent priors to sample, and the law's parameters that follow from them."""

    @property
    def sets_a_v(self) -> bool:
        """Whether `derive` gives A_V too."""

    @property
    def extra_outputs(self) -> tuple[str, ...]:
        """What else `derive` gives that results should keep."""

    def sampled(self, known: Known, host_has_z_gas: bool = False) -> dict[str, Distribution]:
        """Return the independent priors."""

    def derive(self, values: Mapping[str, Array], host: Host) -> dict[str, Array]:
        """Return the law's parameters, given a value from each independent prior."""


@dataclass(frozen=True)
class IndependentShape:
    """A prior for each parameter of the law, whatever the galaxy."""

    priors: dict[str, Distribution]
    sets_a_v: ClassVar[bool] = False
    extra_outputs: ClassVar[tuple[str, ...]] = ()

    def sampled(self, known: Known, host_has_z_gas: bool = False) -> dict[str, Distribution]:
        return dict(self.priors)

    def derive(self, values: Mapping[str, Array], host: Host) -> dict[str, Array]:
        return {name: values[name] for name in self.priors}


def _followed(
    relations: Sequence[Relation], values: Mapping[str, Array], host: Host, sets_a_v: bool
) -> dict[str, Array]:
    known = host_properties(values, host)
    if host.a_v is not None and not sets_a_v:
        known["a_v"] = host.a_v
    latents = {name.removesuffix("_latent"): value for name, value in values.items()}
    return follow(relations, known, latents)


@dataclass(frozen=True)
class TNGShape:
    """The TNG relations, conditional on the sample. With no ``mixture``, all are equally likely."""

    mixture: str | None = None
    sets_a_v: bool = False
    extra_outputs: ClassVar[tuple[str, ...]] = ("mixture",)

    def sampled(self, known: Known, host_has_z_gas: bool = False) -> dict[str, Distribution]:
        names = ["a_v"] * self.sets_a_v + ["b1s", "b3", "b0", "b2s"]
        priors: dict[str, Distribution] = {f"{name}_latent": Normal() for name in names}
        if self.mixture is None:
            priors["mixture_latent"] = Uniform(0.0, len(MIXTURES))
        needs_z_gas = "z_gas" in known.measured or not host_has_z_gas
        return priors | known.priors(radius=self.sets_a_v, z_gas=needs_z_gas)

    def derive(self, values: Mapping[str, Array], host: Host) -> dict[str, Array]:
        if self.mixture is None:
            mixture = np.minimum(values["mixture_latent"], len(XI) - 1).astype(int)
            xi = XI[mixture]
        else:
            mixture = np.full(np.shape(host.log_mstar), list(MIXTURES).index(self.mixture))
            xi = MIXTURES[self.mixture]
        return _followed(tng_relations(xi), values, host, self.sets_a_v) | {"mixture": mixture}


@dataclass(frozen=True)
class RelationShape:
    """Relations from a file, conditional on the sample. The first is for A_V."""

    relations: tuple[Relation, ...]
    sets_a_v: bool = False

    extra_outputs: ClassVar[tuple[str, ...]] = ()

    @property
    def _drawn(self) -> tuple[Relation, ...]:
        return self.relations[not self.sets_a_v :]

    def sampled(self, known: Known, host_has_z_gas: bool = False) -> dict[str, Distribution]:
        used = {name for r in self._drawn for name in r.mean.expression.names}  # type: ignore[attr-defined]
        z_gas = "z_gas" in used and ("z_gas" in known.measured or not host_has_z_gas)
        priors: dict[str, Distribution] = {f"{r.name}_latent": Normal() for r in self._drawn}
        host = known.priors(radius="sigma_sfr" in used, z_gas=z_gas)
        if "sin_i" not in used and not self.sets_a_v:
            host = {name: prior for name, prior in host.items() if name not in ORIENTATIONS}
        return priors | host

    def derive(self, values: Mapping[str, Array], host: Host) -> dict[str, Array]:
        return _followed(self.relations, values, host, self.sets_a_v)
