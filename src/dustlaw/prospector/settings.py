"""What a Prospector model's evidence depends on, in a form that results can record and compare."""

import hashlib
from collections.abc import Mapping
from importlib.metadata import version
from typing import Any

import numpy as np
from prospect.models.priors import Prior

from dustlaw.priors import Known
from dustlaw.prospector.direct import DirectProblem
from dustlaw.prospector.home import data_fingerprint
from dustlaw.prospector.swap import FSPS_CURVE, Entries, in_dependency_order

PROBES = 8


def _plain(value: Any) -> Any:
    """Return a setting as JSON that is the same in every process."""
    if isinstance(value, Prior):
        return [type(value).__name__, _plain(getattr(value, "wrapped", value.params))]
    if isinstance(value, Mapping):
        return {str(key): _plain(part) for key, part in value.items()}
    if isinstance(value, np.ndarray | np.generic):
        return _plain(value.tolist())
    if isinstance(value, list | tuple):
        return [_plain(part) for part in value]
    if value is None or isinstance(value, str | int | float):
        return value
    text = repr(value)
    return getattr(value, "__qualname__", type(value).__name__) if " at 0x" in text else text


def describe_entry(entry: Mapping[str, Any]) -> Any:
    """Return what decides a parameter's value: its function, its prior or its fixed value."""
    return _plain(entry.get("depends_on") or entry.get("prior" if entry.get("isfree") else "init"))


def _behaviour(model: Any) -> str:
    """Hash the parameters at a few points, to notice any edit to a user's function or prior."""
    digest = hashlib.sha256()
    for point in np.random.default_rng(0).random((PROBES, model.ndim)):
        model.set_parameters(model.prior_transform(point))
        for _, value in sorted(model.params.items()):
            if value.dtype.kind in "fiub":
                digest.update(" ".join(f"{number:.7g}" for number in value.ravel()).encode())
    return digest.hexdigest()[:16]


def describe_model(entries: Entries, problem: DirectProblem, known: Known) -> dict[str, Any]:
    """Return all that the laws share. ``entries`` are those of the stock model."""
    source = problem.source
    set_per_call = {*entries, *FSPS_CURVE, *(("sfh", "tage") if source.tabular else ())}
    unset = [name for name in source.ssp.params.all_params if name not in set_per_call]
    noise = [
        [type(n).__name__, [[type(k).__name__, _plain(k.param_alias)] for k in n.kernels]]
        for n in problem.observations.noise_models()
        if n is not None
    ]
    stock = type(problem.model)(in_dependency_order({n: dict(e) for n, e in entries.items()}))
    return {
        "classes": [type(problem.model).__name__, type(source.stock).__name__],
        "parameters": {name: describe_entry(entry) for name, entry in entries.items()},
        "behaviour": _behaviour(stock),
        "fsps": {name: float(source.setting(name)) for name in unset},
        "fsps_data": data_fingerprint(),
        "noise": noise,
        "known": repr(known),
        "versions": {package: version(package) for package in ("astro-prospector", "fsps")},
    }
