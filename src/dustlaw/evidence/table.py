"""The table of evidences, ``evidence.ecsv``: a row per galaxy and law."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from astropy.table import Table

from dustlaw.evidence.fit import QUANTITIES
from dustlaw.priors import MIXTURES

DESCRIPTIONS = {
    "status": "ok, or why there is no fit",
    "ln_z": "log evidence, for fluxes in maggies",
    "ln_b": "log Bayes factor against this galaxy's best law",
    "probability": "posterior probability of the law, if all were equally likely before",
    "chi2": "at the best sample",
    "a_v": "diffuse dust; median, with the 16th (_lo) and 84th (_hi) percentiles",
    "uv_slope": "A(1500 Angstrom) / A_V",
    "bump": "A / A_V at 2175 Angstrom, above a power law through 1750 and 2700",
    "log_mstar": "log10 of the surviving stellar mass in Msun",
    "sfr": "mean over 100 Myr",
}
UNITS = {"a_v": "mag", "sfr": "solMass/yr", "seconds": "s"}
DEFAULTS: dict[str, Any] = {
    **dict.fromkeys(["id", "law"], ""),
    **dict.fromkeys(["ln_z", "ln_z_err", "ln_b", "probability", "chi2"], np.nan),
    **dict.fromkeys(["n_bands", "n_calls"], 0),
    **{f"{name}{end}": np.nan for name in QUANTITIES for end in ("", "_lo", "_hi")},
    **{f"p_{name.lower()}": np.nan for name in MIXTURES},
    "seconds": np.nan,
    **dict.fromkeys(["flags", "status"], ""),
}


def evidence_table(rows: Iterable[Mapping[str, Any]]) -> Table:
    """Gather the rows of fits and failures, and weigh each galaxy's laws against one another."""
    columns: dict[str, list[Any]] = {name: [] for name in DEFAULTS}
    for row in rows:
        for name, default in DEFAULTS.items():
            columns[name].append(row.get(name, default))
    table = Table({name: np.array(columns[name], type(d)) for name, d in DEFAULTS.items()})

    ids, galaxy = np.unique(np.asarray(table["id"]), return_inverse=True)
    best = np.full(len(ids), np.nan)
    np.fmax.at(best, galaxy, np.asarray(table["ln_z"]))
    table["ln_b"] = table["ln_z"] - best[galaxy]
    odds = np.exp(table["ln_b"])
    table["probability"] = odds / np.maximum(np.bincount(galaxy, np.nan_to_num(odds)), 1)[galaxy]
    for name, column in table.columns.items():
        column.description = DESCRIPTIONS.get(name)
        column.unit = UNITS.get(name.removesuffix("_lo").removesuffix("_hi"))
    return table
