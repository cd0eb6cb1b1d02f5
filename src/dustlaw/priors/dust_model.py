"""A law together with its prior: the thing whose evidence is measured."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from dust_extinction.baseclasses import BaseExtModel

from dustlaw.arrays import Array, Number
from dustlaw.errors import InputError, unknown
from dustlaw.laws import AttenuationLaw, Conventions, Law, Sommovigo26, find_law
from dustlaw.laws.tabulated import TabulatedLaw
from dustlaw.priors.distributions import Distribution, Fixed, Uniform, as_distribution
from dustlaw.priors.shape import IndependentShape, ShapePrior, TNGShape
from dustlaw.priors.tng import MIXTURES

DEFAULT_LAWS = ("sommovigo26", "sommovigo26:flat", "calzetti00", "noll09")


@dataclass(frozen=True)
class DustModel:
    """A law, the prior on its parameters, and the label under which results show them."""

    label: str
    law: Law
    prior: ShapePrior
    conventions: Conventions = field(default_factory=Conventions)

    def curve(self, wave_aa: Array, parameters: Mapping[str, Number]) -> Array:
        """Return A/A_V, of shape (samples, wavelengths) where the parameters are arrays."""
        columns = [np.asarray(parameters[name])[..., None] for name in self.law.param_names]
        return self.law.extended_formula(wave_aa, *columns, conventions=self.conventions)

    def describe(self) -> dict[str, Any]:
        """Return what results record. The checksum tells apart curves that share a name."""
        middle = {name: 0.4 * low + 0.6 * high for name, (low, high) in self.law.flat_prior.items()}
        probe = {name: middle.get(name, 0.5) for name in self.law.param_names}
        curve = self.curve(np.geomspace(900.0, 3e4, 40), probe)
        digits = " ".join(f"{value:.5g}" for value in curve)
        return {
            "label": self.label,
            "prior": repr(self.prior),
            "nir_index": self.conventions.nir_index,
            "checksum": hashlib.sha256(digits.encode()).hexdigest()[:12],
        }


def _relation_priors(law: Law) -> dict[str, ShapePrior]:
    """Return the priors from galaxy properties that suit ``law``; the first is its default."""
    priors: dict[str, ShapePrior] = {}
    for suffix, sets_a_v in (("", False), ("-av", True)):
        if law is Sommovigo26:
            priors[f"tng{suffix}"] = TNGShape(None, sets_a_v)
            for mixture in MIXTURES:
                priors[f"tng-{mixture.lower()}{suffix}"] = TNGShape(mixture, sets_a_v)
    return priors


def _independent(law: Law, priors: Mapping[str, Any]) -> IndependentShape:
    chosen: dict[str, Distribution] = {
        name: Uniform(*span) for name, span in law.flat_prior.items()
    }
    for name, spec in priors.items():
        if name not in law.param_names:
            raise unknown("parameter of this law", name, law.param_names)
        chosen[name] = as_distribution(spec, name)
    for name in law.param_names:
        if name not in chosen:
            raise InputError(f"The law's parameter {name} has no prior: add it to flat_prior.")
        low, high = (getattr(law, name).min, getattr(law, name).max)
        lowest, highest = chosen[name].support
        if lowest < (-np.inf if low is None else low) or highest > (
            np.inf if high is None else high
        ):
            raise InputError(f"The prior on {name} must stay between {low} and {high}.")
    return IndependentShape({name: chosen[name] for name in law.param_names})


def dust_model(
    law: Any, priors: Mapping[str, Any] | None = None, label: str | None = None
) -> DustModel:
    """Pair a law with a prior.

    Parameters
    ----------
    law
        A key such as ``"noll09"`` or ``"sommovigo26:flat"``; an `AttenuationLaw` class, whose
        parameters are then free; or an instance of any dust_extinction model, a fixed curve.
    priors
        Priors that replace the law's flat ones: a number, ``(low, high)`` or a distribution each.
    label
        The name in tables and files.
    """
    if isinstance(law, DustModel):
        return replace(law, label=label or law.label)
    prior_key = ""
    if isinstance(law, str):
        name, _, prior_key = (part.strip() for part in law.lower().partition(":"))
        law = find_law(name)
    elif isinstance(law, AttenuationLaw):
        name = law.name or type(law).__name__.lower()
        priors = {key: Fixed(float(getattr(law, key).value)) for key in law.param_names} | dict(
            priors or {}
        )
        law = type(law)
    elif isinstance(law, type) and issubclass(law, AttenuationLaw):
        name = law.__name__.lower()
    elif isinstance(law, BaseExtModel) or (isinstance(law, type) and issubclass(law, BaseExtModel)):
        law = TabulatedLaw.from_model(law() if isinstance(law, type) else law)
        name = law.name
    else:
        raise InputError(f"{law!r} is not a law: give a law's name or a dust_extinction model.")

    label = label or (f"{name}:{prior_key}" if prior_key else name)
    relations = _relation_priors(law)
    prior_key = prior_key or ("tng" if "tng" in relations and not priors else "flat")
    if prior_key == "flat":
        return DustModel(label, law, _independent(law, priors or {}))
    if prior_key not in relations:
        raise unknown(f"prior for {name}", prior_key, ["flat", *relations])
    if priors:
        raise InputError(f"{label} sets its own parameters; use {name}:flat to give priors.")
    return DustModel(label, law, relations[prior_key])


def dust_models(laws: Any, conventions: Conventions) -> list[DustModel]:
    """Resolve a list of laws, a comma-separated string of them, or a mapping from labels."""
    if isinstance(laws, str):
        laws = [key for key in laws.split(",") if key.strip()]
    if isinstance(laws, Mapping):
        models = [dust_model(law, label=label) for label, law in laws.items()]
    else:
        listed = isinstance(laws, Iterable) and not isinstance(laws, BaseExtModel)
        models = [dust_model(law) for law in (laws if listed else [laws])]
    labels = [model.label for model in models]
    if not labels:
        raise InputError("Name at least one law.")
    for label in labels:
        if labels.count(label) > 1:
            raise InputError(f"{label} is listed twice. To compare variants, pass {{label: law}}.")
    return [replace(model, conventions=conventions) for model in models]
