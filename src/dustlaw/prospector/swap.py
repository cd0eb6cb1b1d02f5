"""Swapping the dust law of a Prospector model."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from dustlaw.errors import InputError
from dustlaw.laws import Conventions
from dustlaw.laws.extension import NIR_INDEX
from dustlaw.priors import DustModel, Known, dust_model
from dustlaw.priors.shape import IndependentShape
from dustlaw.prospector.entries import DerivedShape, ShapeElement, entry, inputs_of
from dustlaw.prospector.history import PARAMETRIC, as_batch, check_history
from dustlaw.prospector.source import (
    FSPS_DUST_TYPES,
    ScreenedSource,
    dust_type_marker,
    unsupported,
)

Entries = dict[str, dict[str, Any]]

FSPS_CURVE = ("dust_type", "dust_index", "mwr", "uvb", "wgp1", "wgp2", "wgp3")


@dataclass(frozen=True, repr=False)
class _OwnIndex(IndependentShape):
    def __repr__(self) -> str:
        return "the model's own dust_index"


def is_swapped(model_params: Mapping[str, Any]) -> bool:
    """Return whether these parameters came from `use_law`."""
    return isinstance(model_params.get("dust_type", {}).get("init"), str)


def stock_model(model_params: Any, sps: Any) -> tuple[Entries, Any]:
    """Return a copy of the parameters, and the source, as they were before any swap."""
    if isinstance(model_params, list):
        model_params = {described["name"]: described for described in model_params}
    if not isinstance(model_params, Mapping):
        raise InputError(f"model_params must be a dictionary, not a {type(model_params).__name__}.")
    entries = {name: dict(described) for name, described in model_params.items()}
    swapped = is_swapped(entries)
    if swapped and not isinstance(sps, ScreenedSource):
        raise InputError("These model_params came from use_law; pass the sps that came with them.")
    if swapped:
        entries = {name: e for name, e in entries.items() if name not in sps.added}
        entries |= {name: dict(described) for name, described in sps.removed.items()}
    return entries, sps.stock if isinstance(sps, ScreenedSource) else sps


def in_dependency_order(entries: Entries) -> Entries:
    """Put each dependant after its inputs, since Prospector 1 updates them in a single pass."""
    ordered = {name: e for name, e in entries.items() if not e.get("depends_on")}
    visited = set(ordered)

    def visit(name: str) -> None:
        if name in entries and name not in visited:
            visited.add(name)
            for needed in inputs_of(entries[name]["depends_on"]):
                visit(needed)
            ordered[name] = entries[name]

    for name in entries:
        visit(name)
    return ordered


def _relation_entries(entries: Entries, source: ScreenedSource, known: Known) -> Entries:
    """Return the entries of a prior that follows the galaxy."""
    prior, mass_units = source.dust.prior, source.params.get("mass_units")
    check_history(source.setting("sfh"), source.tabular, mass_units)
    for name in ["mass", *["agebins"] * source.tabular]:
        if name not in entries:
            raise InputError(f"{source.dust.label} needs the model to have the parameter {name}.")
    sampled = prior.sampled(known, host_has_z_gas="gas_logz" in entries)
    added = {f"dust_{name}": entry(distribution) for name, distribution in sampled.items()}
    outputs = [*source.dust.law.param_names, *prior.extra_outputs, *["a_v"] * prior.sets_a_v]
    defaults = {name: float(source.setting(name)) for name in (*PARAMETRIC, "zred", "dust2")}
    function = DerivedShape(
        prior, list(sampled), outputs, defaults, source.tabular, source.ssp.solar_metallicity
    )
    initial = {
        name: as_batch(name, np.atleast_1d(e["init"])) for name, e in (entries | added).items()
    }
    with np.errstate(all="ignore"):  # templates start some dependants at placeholder values
        start = np.nan_to_num(function.batch(initial)[:, 0])
    added["dust_shape"] = {"N": len(start), "isfree": False, "init": start, "depends_on": function}
    for i, name in enumerate(outputs):
        added["dust2" if name == "a_v" else f"dust_{name}"] = {
            "N": 1,
            "isfree": False,
            "init": start[i],
            "depends_on": ShapeElement(i),
        }
    return added


def swap(entries: Entries, stock: Any, dust: DustModel, known: Known) -> tuple[Entries, Any]:
    """Do the work of `use_law` for a stock model."""
    source = ScreenedSource(stock, dust)
    source.update(**{name: np.atleast_1d(e["init"]) for name, e in entries.items()})
    if reason := unsupported(source):
        raise InputError(reason)
    if not isinstance(dust.prior, IndependentShape):
        added = _relation_entries(entries, source, known)
    elif (
        "dust_index" in entries
        and FSPS_DUST_TYPES.get(dust.law) == source.setting("dust_type")
        and dust.law.param_names
        and not dust.prior_chosen
    ):
        source.dust = replace(dust, prior=_OwnIndex({}))
        added = {"dust_delta": entries["dust_index"] | {"name": "dust_delta"}}
    else:
        added = {f"dust_{name}": entry(prior) for name, prior in dust.prior.priors.items()}
    for name in added.keys() & entries.keys() - {"dust2"}:
        raise InputError(f"The model already has a parameter {name}, which {dust.label} needs.")

    source.params = dict(stock.params)
    source.params.pop("dust_type", None)
    source.removed = {n: e for n, e in entries.items() if n in FSPS_CURVE or n in added}
    kept = {name: e for name, e in entries.items() if name not in source.removed}
    for name, described in kept.items():
        needs = inputs_of(described["depends_on"]) if described.get("depends_on") else []
        for gone in set(needs) & set(FSPS_CURVE) & entries.keys():
            raise InputError(f"{name} depends on {gone}, which {dust.label} replaces.")
    added["dust_type"] = {"N": 1, "isfree": False, "init": dust_type_marker(dust)}
    source.added, source.known = added, known
    return in_dependency_order({n: dict(e) for n, e in (kept | added).items()}), source


def use_law(
    model_params: Any,
    sps: Any,
    law: Any = "sommovigo26",
    *,
    known: Known | None = None,
    nir_index: float = NIR_INDEX,
) -> tuple[Entries, Any]:
    """Return a Prospector model's parameters and source with another law for the diffuse dust.

    The amplitude stays ``dust2``; the law's own parameters are ``dust_<name>``. Call this once
    ``model_params`` is otherwise complete. It is copied; the new source shares ``sps.ssp``.

    Parameters
    ----------
    model_params
        The dictionary from which the model is built.
    sps
        A ``CSPSpecBasis`` or a ``FastStepBasis``.
    law
        Anything that `dustlaw.dust_model` takes or returns.
    known
        The galaxy's measured size, orientation or gas metallicity, for the priors that use them.
    nir_index
        Slope of the law's near-infrared extension.
    """
    dust = replace(dust_model(law), conventions=Conventions(nir_index, fsps_rounding=True))
    return swap(*stock_model(model_params, sps), dust, known or Known())
