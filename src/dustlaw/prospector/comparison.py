"""Comparing laws for a user's own Prospector model."""

import inspect
import sys
from collections.abc import Mapping
from importlib.metadata import version
from os import PathLike
from typing import Any

import numpy as np
from prospect.models.priors import Prior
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
from dustlaw.prospector.home import data_fingerprint
from dustlaw.prospector.observations import Observations
from dustlaw.prospector.posterior_file import write_posterior
from dustlaw.prospector.swap import FSPS_CURVE, Entries, stock_model, swap


def _plain(value: Any) -> Any:
    """Return a setting as JSON that is the same in every process, and changes when it does."""
    if isinstance(value, Prior):
        return [type(value).__name__, _plain(getattr(value, "wrapped", value.params))]
    if isinstance(value, Mapping):
        return {str(key): _plain(part) for key, part in value.items()}
    if inspect.isfunction(value):
        constants = [c for c in value.__code__.co_consts if isinstance(c, int | float)]
        cells = [cell.cell_contents for cell in value.__closure__ or ()]
        code = [value.__code__.co_code.hex(), constants, [c for c in cells if np.isscalar(c)]]
        stock = value.__module__.startswith("prospect.")
        return value.__qualname__ if stock else [value.__qualname__, repr(code)]
    if isinstance(value, np.ndarray | np.generic):
        return _plain(value.tolist())
    if isinstance(value, list | tuple):
        return [_plain(part) for part in value]
    if value is None or isinstance(value, str | int | float):
        return value
    return type(value).__name__ if type(value).__repr__ is object.__repr__ else repr(value)


def _describe(entries: Entries, problem: DirectProblem, known: Known) -> dict[str, Any]:
    """Return all that the laws share and the evidence depends on."""
    source, parameters = problem.source, {}
    for name, described in entries.items():
        deciding = "prior" if described.get("isfree") else "init"
        parameters[name] = _plain(described.get("depends_on") or described.get(deciding))
    set_per_call = {*entries, *FSPS_CURVE, *(("sfh", "tage") if source.tabular else ())}
    unset = [name for name in source.ssp.params.all_params if name not in set_per_call]
    noise = [
        [type(n).__name__, [[type(k).__name__, _plain(k.param_alias)] for k in n.kernels]]
        for n in problem.observations.noise_models()
        if n is not None
    ]
    return {
        "classes": [type(problem.model).__name__, type(source.stock).__name__],
        "parameters": parameters,
        "fsps": {name: float(source.setting(name)) for name in unset},
        "fsps_data": data_fingerprint(),
        "noise": noise,
        "known": repr(known),
        "versions": {package: version(package) for package in ("astro-prospector", "fsps")},
    }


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
    observations, known, sampler = Observations(obs, noise), known or Known(), sampler or Sampler()
    direct = {}
    for dust in dust_models(laws, Conventions(nir_index, fsps_rounding=True)):
        swapped, source = swap(entries, stock, dust, known)
        direct[dust.label] = DirectProblem(model_class(swapped), source, observations)
    fast = _compiled(direct, progress) if compiled else {}
    inputs = {
        "data": observations.fingerprint,
        "model": _describe(entries, next(iter(direct.values())), known),
        "route": "compiled" if fast else "prospector",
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
    return fit_each_law(str(id), dusts, fit, inputs, sampler, seed, out, progress)
