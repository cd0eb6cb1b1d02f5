"""A law together with its prior: the thing whose evidence is measured."""

import hashlib
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from os import PathLike
from typing import Any

import numpy as np
from dust_extinction.baseclasses import BaseExtModel

from dustlaw.arrays import Array, Number
from dustlaw.errors import InputError, unknown
from dustlaw.laws import AttenuationLaw, Conventions, KriekConroy13, Law, Sommovigo26, find_law
from dustlaw.laws.formula import FormulaLaw
from dustlaw.laws.tabulated import TabulatedLaw
from dustlaw.priors.distributions import Distribution, Fixed, Uniform, as_distribution
from dustlaw.priors.eda import EDA, PRESETS, EDAShape
from dustlaw.priors.law_file import LawFile, read_law_file
from dustlaw.priors.relations import Relation
from dustlaw.priors.shape import IndependentShape, RelationShape, ShapePrior, TNGShape
from dustlaw.priors.tng import MIXTURES, TNGPrior

DEFAULT_LAWS = ("sommovigo26", "sommovigo26:flat", "calzetti00", "noll09")


@dataclass(frozen=True)
class DustModel:
    """A law, the prior on its parameters, and the label under which results show them."""

    label: str
    law: Law
    prior: ShapePrior
    conventions: Conventions = field(default_factory=Conventions)
    prior_chosen: bool = False  # by the user, as against being the law's default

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
        digits += repr(self.law) if isinstance(self.law, FormulaLaw) else ""
        return {
            "label": self.label,
            "prior": repr(self.prior),
            "nir_index": self.conventions.nir_index,
            "checksum": hashlib.sha256(digits.encode()).hexdigest()[:12],
        }


def _relation_priors(law: Law, relations: tuple[Relation, ...]) -> dict[str, ShapePrior]:
    """Return the priors from galaxy properties that suit ``law``."""
    priors: dict[str, ShapePrior] = {}
    for suffix, sets_a_v in (("", False), ("-av", True)):
        if relations:
            priors[f"relations{suffix}"] = RelationShape(relations, sets_a_v)
        elif law is Sommovigo26:
            priors[f"tng{suffix}"] = TNGShape(None, sets_a_v)
            for mixture in MIXTURES:
                priors[f"tng-{mixture.lower()}{suffix}"] = TNGShape(mixture, sets_a_v)
        elif law is KriekConroy13:
            for name in PRESETS:
                priors[f"eda-{name}{suffix}"] = EDAShape(EDA.preset(name), sets_a_v)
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
        (low, high), (lowest, highest) = law.limits()[name], chosen[name].support
        if lowest < low or highest > high:
            raise InputError(f"The prior on {name} must stay between {low} and {high}.")
    return IndependentShape({name: chosen[name] for name in law.param_names})


def _identify(law: Any) -> tuple[str, Law, tuple[Relation, ...], dict[str, Any]]:
    """Return a law's name, the law, its own relations, and what an instance fixes."""
    if isinstance(law, LawFile):
        return law.name, law.law, law.relations, {}
    if isinstance(law, TabulatedLaw | FormulaLaw):
        return law.name, law, (), {}
    if isinstance(law, AttenuationLaw):
        name, plain, _, _ = _identify(type(law))
        fixed = {key: Fixed(float(getattr(law, key).value)) for key in law.param_names}
        return law.name or name, plain, (), fixed
    if isinstance(law, type) and issubclass(law, AttenuationLaw):
        return law.__name__.lower(), getattr(law, "definition", law), (), {}
    if isinstance(law, BaseExtModel) or (isinstance(law, type) and issubclass(law, BaseExtModel)):
        return _identify(TabulatedLaw.from_model(law() if isinstance(law, type) else law))
    raise InputError(f"{law!r} is not a law: give a law's name or a dust_extinction model.")


def dust_model(
    law: Any, priors: Mapping[str, Any] | None = None, label: str | None = None
) -> DustModel:
    """Pair a law with a prior.

    Parameters
    ----------
    law
        A key such as ``"noll09"`` or ``"sommovigo26:flat"``; an `AttenuationLaw` class, whose
        parameters are then free; an instance of any dust_extinction model, a fixed curve; a
        `TNGPrior` or an `EDA`; or the path of a derived law's ``.toml`` file.
    priors
        Priors that replace the law's flat ones: a number, ``(low, high)`` or a distribution each.
    label
        The name in tables and files.
    """
    if isinstance(law, DustModel):
        return replace(law, label=label or law.label)
    if isinstance(law, TNGPrior):
        law = f"sommovigo26:tng-{law.mixture}"
    if isinstance(law, EDA) and not priors:
        return DustModel(label or "kriekconroy13:eda", KriekConroy13, EDAShape(law))
    prior_key = ""
    if isinstance(law, str | PathLike):
        key = str(law).strip()
        if in_file := re.fullmatch(r"(.*\.toml)(?::([\w-]*))?", key, re.IGNORECASE):
            law, prior_key = read_law_file(in_file[1]), (in_file[2] or "").lower()
        else:
            key, _, prior_key = (part.strip() for part in key.lower().partition(":"))
            law = find_law(key)
    name, law, relations, fixed = _identify(law)
    priors = fixed | dict(priors or {})
    label = label or (f"{name}:{prior_key}" if prior_key else name)
    choices = _relation_priors(law, relations)
    default = next((key for key in ("relations", "tng") if key in choices and not priors), "flat")
    chosen = bool(prior_key or priors)
    if (prior_key := prior_key or default) == "flat":
        return DustModel(label, law, _independent(law, priors), prior_chosen=chosen)
    if prior_key not in choices:
        raise unknown(f"prior for {name}", prior_key, ["flat", *choices])
    if priors:
        raise InputError(f"{label} sets its own parameters; use {name}:flat to give priors.")
    return DustModel(label, law, choices[prior_key])


def prescription(dust: Any) -> DustModel:
    """Return dust that follows wholly from galaxy properties, its amount included.

    ``dust`` is a `TNGPrior`, an `EDA`, a file of relations, or a prior's key: ``"tng-mw"``,
    ``"tng-smc"``, ``"tng-stellar"``, ``"tng"``, ``"eda-simba"``, ``"eda-tng"``, ``"eda-eagle"``.
    """
    for start, law in (("tng", "sommovigo26"), ("eda-", "kriekconroy13")):
        if isinstance(dust, str) and re.fullmatch(rf"{start}[\w-]*", dust.strip(), re.IGNORECASE):
            dust = f"{law}:{dust}"
    model = dust_model(dust)
    if not isinstance(model.prior, TNGShape | EDAShape | RelationShape):
        raise InputError(f"{model.label} has no relations with galaxy properties; try tng-mw.")
    return replace(model, prior=replace(model.prior, sets_a_v=True))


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
