"""Comparing laws for a user's own Prospector model."""

import sys
from collections.abc import Mapping
from os import PathLike
from typing import Any

import numpy as np
from prospect.models.sedmodel import SpecModel

from dustlaw.api import fit_each_law
from dustlaw.errors import InputError
from dustlaw.evidence import Comparison, Fit, Sampler, run_fit
from dustlaw.evidence.folder import Folder
from dustlaw.evidence.nested import Progress
from dustlaw.laws import Conventions
from dustlaw.laws.extension import NIR_INDEX
from dustlaw.priors import DEFAULT_LAWS, DustModel, Known, dust_models
from dustlaw.prospector.compiled_route import CompiledProblem, NotCompilable
from dustlaw.prospector.direct import DirectProblem
from dustlaw.prospector.fortran import restoring
from dustlaw.prospector.observations import Observations
from dustlaw.prospector.posterior_file import write_posterior
from dustlaw.prospector.settings import describe_entry, describe_model
from dustlaw.prospector.source import ScreenedSource
from dustlaw.prospector.swap import is_swapped, stock_model, swap


def _refuse_edited_law(model_params: Any, sps: Any) -> None:
    """`compare` swaps each law in afresh, which would undo edits made since `use_law`."""
    if isinstance(model_params, Mapping) and is_swapped(model_params):
        for name, entry in sps.added.items():
            if describe_entry(model_params.get(name, entry)) != describe_entry(entry):
                raise InputError(
                    f"{name} was changed after use_law, and compare would not keep that. Pass the "
                    "stock model, and give the law's priors with dustlaw.dust_model(law, priors)."
                )


def _compiled(direct: Mapping[str, DirectProblem], progress: bool) -> dict[str, CompiledProblem]:
    """Return every law's compiled problem, or none: a fair comparison takes one route."""
    problems, tables = {}, None
    for label, problem in direct.items():
        try:
            problems[label] = CompiledProblem(problem, tables, progress)
        except NotCompilable as reason:
            print(
                f"dustlaw: fitting through Prospector itself, which can take hours, because "
                f"{reason}. With out=, a stopped fit goes on from where it was.",
                file=sys.stderr,
            )
            return {}
        tables = problems[label].tables
    return problems


def compare(
    obs: Any,
    model_params: Any,
    sps: Any,
    laws: Any = DEFAULT_LAWS,
    *,
    known: Known | None = None,
    nir_index: float = NIR_INDEX,
    model_class: type = SpecModel,
    noise: Any = None,
    compiled: bool = True,
    sampler: Sampler | None = None,
    seed: int = 0,
    id: str = "galaxy",
    out: str | PathLike[str] | None = None,
    progress: bool = True,
) -> Comparison:
    """Measure the evidence for each dust law under a Prospector model.

    Parameters
    ----------
    obs
        The data: a dictionary for Prospector 1, a list of observations for Prospector 2.
    model_params, sps, known, nir_index
        As for `use_law`.
    model_class
        The class to build from ``model_params``.
    noise
        For Prospector 1, the pair of spectral and photometric noise models.
    compiled
        Use the compiled path if it reproduces this model. If false, always run Prospector.
    out
        A folder for results, as for `dustlaw.compare`, with posteriors in Prospector's format too.
    """
    entries, stock = stock_model(model_params, sps)
    if np.any(entries.get("mass_units", {}).get("init") == "mstar"):
        raise InputError("mass_units = 'mstar' is not supported; give the mass formed.")
    _refuse_edited_law(model_params, sps)
    known = known or (sps.known if isinstance(sps, ScreenedSource) else Known())
    observations, sampler = Observations(obs, noise), sampler or Sampler()
    direct = {}
    for dust in dust_models(laws, Conventions(nir_index, fsps_rounding=True)):
        swapped, source = swap(entries, stock, dust, known)
        direct[dust.label] = DirectProblem(model_class(swapped), source, observations)
    inputs: dict[str, Any] = {
        "data": observations.fingerprint,
        "model": describe_model(entries, next(iter(direct.values())), known),
    }

    def fit(dust: DustModel, update: Progress) -> Fit:
        problem, folder = direct[dust.label], None if out is None else Folder(out)
        if folder and not fast:
            problem.keep_checkpoint(folder.fit_path(str(id), dust.label, ".checkpoint"))
        settings = inputs | ({"flux_error": fast[dust.label].flux_error} if fast else {})
        result = run_fit(fast.get(dust.label) or problem, str(id), sampler, seed, settings, update)
        if folder:
            write_posterior(result, problem, folder.fit_path(str(id), dust.label, ".prospector.h5"))
        return result

    dusts = [problem.dust for problem in direct.values()]
    with restoring(stock.ssp, stock.ssp.params.all_params):  # or the next model would inherit these
        fast = _compiled(direct, progress) if compiled else {}
        inputs["route"] = "compiled" if fast else "prospector"
        return fit_each_law(str(id), dusts, fit, inputs, sampler, seed, out, progress)
