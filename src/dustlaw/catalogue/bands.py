"""Which columns hold which band."""

import re
from typing import Any

from dustlaw.catalogue.filters import candidates, filter_from_file, named_filter
from dustlaw.catalogue.fluxes import flux_scale
from dustlaw.catalogue.settings import PROPERTIES, Settings
from dustlaw.errors import InputError
from dustlaw.sed import filter_names
from dustlaw.tables import Columns

PATTERNS = ("flux", "error", "inverse_variance", "upper_limit")
NOT_BANDS = {"redshift", "z", "distance", "ebv", "ra", "dec", *PROPERTIES}


def _band(name: str, settings: Settings) -> dict[str, Any]:
    """Return a band's settings: its own, then those of [photometry], with the patterns filled."""
    own = settings.bands.get(name, {})
    shared = dict(settings.photometry)
    for either in (("error", "inverse_variance"), ("unit", "zero_point")):
        for chosen in (own, shared):
            if all(key in chosen for key in either):
                raise InputError(f"For the band {name}, give {' or '.join(either)}, not both.")
        if any(key in own for key in either):
            shared = {key: value for key, value in shared.items() if key not in either}
    band = {"flux": "{band}", "error": "{band}_err"} | shared | own
    return band | {key: band[key].replace("{band}", name) for key in PATTERNS if key in band}


def _has_flux_unit(column: Any) -> bool:
    try:
        return not column.unit or bool(flux_scale(column.unit))
    except InputError:
        return False


def _find_bands(columns: Columns, settings: Settings) -> list[str]:
    """Return the names of the bands, from the columns that fit the flux and error patterns."""
    pattern = re.escape(settings.photometry.get("flux", "{band}")).replace(r"\{band\}", "(.+)")
    if "(.+)" not in pattern:
        raise InputError("With no [bands], the flux pattern in [photometry] needs a {band} in it.")
    taken = NOT_BANDS | {str(value).lower() for value in settings.table.values()}
    filters = {name.lower() for name in filter_names()}
    found = []
    for column in columns.table.colnames:
        if column.lower() in taken or not (match := re.fullmatch(pattern, column, re.IGNORECASE)):
            continue
        name = match[1].replace(" ", "_")
        band = _band(name, settings)
        paired = columns.find(band.get("inverse_variance") or band["error"])
        if name.lower() in filters or (paired and _has_flux_unit(columns.table[column])):
            found.append(name)
    if not found:
        bare = next(
            (name for name in columns.table.colnames if len(name) > 2 and candidates(name)), None
        )
        raise InputError(
            "The table has no columns named <sedpy filter> and <sedpy filter>_err"
            + (f" ({bare} is not a filter's full name)" if bare else "")
            + ". `dustlaw init TABLE` drafts a config that maps its columns to filters."
        )
    return found


def resolve_bands(columns: Columns, settings: Settings) -> list[tuple[Any, dict[str, Any]]]:
    """Return each band's filter and settings."""
    resolved = []
    for name in settings.bands or _find_bands(columns, settings):
        band = _band(name, settings)
        if band.get("filter") == "?":
            raise InputError(
                f"Under [bands], replace the ? with {name}'s filter, or delete the line."
            )
        if "curve" in band:
            filter = filter_from_file(
                name, settings.folder / band["curve"], band.get("wavelength_unit")
            )
        else:
            filter = named_filter(band.get("filter", name))
        shared_flag = "upper_limit" in band and "upper_limit" not in settings.bands.get(name, {})
        if shared_flag and columns.find(band["upper_limit"]) is None:
            del band["upper_limit"]  # only some bands may have limits
        resolved.append((filter, band))
    if "upper_limit" in settings.photometry and not any("upper_limit" in b for _, b in resolved):
        raise InputError(f"No column fits the pattern {settings.photometry['upper_limit']}.")
    return resolved
