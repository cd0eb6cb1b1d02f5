"""Drafting a config for a table. What cannot be known from the file is left as a question."""

import json
import re

from astropy.table import Table

from dustlaw.catalogue.bands import NOT_BANDS
from dustlaw.catalogue.filters import candidates
from dustlaw.catalogue.fluxes import flux_scale
from dustlaw.errors import InputError
from dustlaw.priors import DEFAULT_LAWS
from dustlaw.tables import Columns
from dustlaw.tables.read import ID_COLUMNS

ERRORS = ("{}_err", "e_{}", "{}_unc", "{}_error", "{}err", "{}_e", "err_{}", "{}_sigma")
LAYOUTS = [
    *(("{}", "error", error) for error in ERRORS),
    ("{}", "inverse_variance", "{}_ivar"),
    ("f_{}", "error", "e_{}"),
    ("flux_{}", "error", "fluxerr_{}"),
    ("flux_{}", "error", "flux_err_{}"),
    ("flux_{}", "inverse_variance", "flux_ivar_{}"),
    ("mag_{}", "error", "magerr_{}"),
    ("{}_flux", "error", "{}_fluxerr"),
    ("{}_flux", "error", "{}_err"),
    ("{}_mag", "error", "{}_magerr"),
]
REDSHIFTS = ("redshift", "z_best", "zbest", "z_spec", "zspec", "z", "z_phot", "zphot")


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False).replace("\x7f", "\\u007f")


def _bands(columns: Columns, flux: str, error: str) -> list[str]:
    matches = (
        re.fullmatch(flux.replace("{}", "(.+)"), name, re.I) for name in columns.table.colnames
    )
    bands = [match[1] for match in matches if match and columns.find(error.replace("{}", match[1]))]
    return [band for band in bands if flux.replace("{}", band).lower() not in NOT_BANDS - {"z"}]


def _states_unit(column: object) -> bool:
    try:
        return flux_scale(getattr(column, "unit", None)) != "mag"
    except InputError:
        return False


def draft_config(table: Table) -> str:
    """Return the text of a config for ``table``."""
    columns = Columns(table)
    flux, kind, error = max(LAYOUTS, key=lambda layout: len(_bands(columns, layout[0], layout[2])))
    bands = _bands(columns, flux, error)
    if not bands:
        raise InputError(
            "No pairs of flux and error columns, such as X and X_err or f_X and e_X, were found. "
            "docs/catalogues.md shows how to name them in a config."
        )
    endings = {band.rpartition("_")[2] for band in bands}
    if len(bands) > 1 and len(endings) == 1:  # a field's name on every band
        ending = f"_{endings.pop()}"
        flux, error = (pattern.replace("{}", "{}" + ending) for pattern in (flux, error))
        bands = [band.removesuffix(ending) for band in bands]
    redshift = columns.find(*(name for name in REDSHIFTS if name not in map(str.lower, bands)))

    lines = [
        "# Replace each ? and check the rest. docs/catalogues.md lists every setting.",
        f"laws = {json.dumps(DEFAULT_LAWS)}",
        "",
        "[table]",
        f"id = {_quoted(columns.find(*ID_COLUMNS) or '?')}",
        f"redshift = {_quoted(redshift or '?')}",
        '# ebv = "COLUMN"  # Galactic E(B-V), if the fluxes are not yet corrected for it',
        "",
        "[photometry]",
        f"flux = {_quoted(flux.replace('{}', '{band}'))}",
        f"{kind} = {_quoted(error.replace('{}', '{band}'))}",
    ]
    if not all(_states_unit(table[columns.require(flux.replace("{}", band))]) for band in bands):
        lines.append(
            'unit = "?"  # Jy, mJy, uJy, nJy, maggies, nanomaggies, AB, Vega; or zero_point = 25'
        )
    lines += ["", "[bands]  # `dustlaw filters TEXT` finds a name; delete a band to leave it out"]
    for band in bands:
        options = candidates(band)
        # Even a single match is only a guess unless the column names the instrument.
        certain = len(options) == 1 and (
            "_" in band or re.fullmatch(r"(?i)[fn]uv|uv[wm]\d|(irac|pacs|spire|mips)\d+", band)
        )
        hint = f"  # {', '.join(options)}" if options and not certain else ""
        lines.append(f"{_quoted(band)} = {_quoted(options[0] if certain else '?')}{hint}")
    lines += ["", "[model]", 'sfh = "continuity"', "error_floor = 0.05", ""]
    return "\n".join(lines)
