"""Finding the filter that a column stands for."""

import re
from pathlib import Path
from typing import Any

import astropy.units as u
import numpy as np

from dustlaw.errors import InputError
from dustlaw.sed import filter_names, load_filter
from dustlaw.tables.columns import parse_unit

ALIASES = {
    "2mass": "twomass",
    "swift": "uvot",
    "nircam": "jwst",
    "miri": "jwst",
    "ps1": "panstarrs",
}
IGNORED = {"hst", "mag", "flux", "um", "band"}


def _words(text: str) -> list[str]:
    words = (ALIASES.get(word, word) for word in re.findall(r"[a-z0-9]+", text.lower()))
    return [word for word in words if word not in IGNORED]


def search_filters(text: str) -> list[str]:
    """Return the sedpy filters whose names hold every word of ``text``."""
    return [name for name in filter_names() if all(word in name.lower() for word in _words(text))]


def candidates(band: str) -> list[str]:
    """Return the sedpy filters that a column's name could mean."""
    band = re.sub(r"(?i)(irac|pacs|spire|mips)_?(?:ch)?(\d+)(um)?", r"\1_\2", band)
    wanted = _words(re.sub(r"(?i)(?<=.)mag$", "", re.sub(r"(?i)^uv(?=[wm]\d)", "uvot_", band)))

    def matches(name: str) -> bool:
        words = {re.sub(r"^ch|(?<=^[ugriz])0$", "", word) for word in _words(name)} | {
            *_words(name)
        }
        return bool(wanted) and words.issuperset(wanted)

    return [name for name in filter_names() if matches(name) and "_mod" not in name]


def named_filter(name: str) -> Any:
    """Return a sedpy filter; for a name such as F606W, ask which instrument's it is."""
    if name.lower() not in map(str.lower, filter_names()) and (options := candidates(name)):
        raise InputError(
            f"{name!r} is not a filter's full name. Which is it: {', '.join(options)}? Rename the "
            "column, or say so under [bands] in a config, which `dustlaw init` drafts."
        )
    return load_filter(name)


def filter_from_file(name: str, path: Path, wavelength_unit: str | None) -> Any:
    """Return a filter from two columns of text: wavelength, and response per photon."""
    from sedpy.observate import Filter

    if wavelength_unit is None:
        raise InputError(f"The band {name} needs a wavelength_unit for its curve.")
    try:
        lines = re.sub(r"[,;]", " ", path.read_text(encoding="utf-8-sig")).splitlines()
        numeric = [line for line in lines if re.match(r"\s*[\d.]", line)]
        wave, response = np.loadtxt(numeric or ["0"], ndmin=2).T
        wave_aa = (wave * parse_unit(wavelength_unit, name)).to_value(u.AA, u.spectral())
    except (OSError, ValueError) as error:
        raise InputError(f"{path} is not two columns, wavelength and response: {error}") from None
    if not (len(wave) > 1 and 100 <= wave_aa.min() < wave_aa.max() <= 1e8 and response.max() > 0):
        raise InputError(
            f"The curve in {path} spans {wave_aa.min():g} to {wave_aa.max():g} Å with a peak of "
            f"{response.max():g}. Is its wavelength_unit right?"
        )
    # sedpy needs the response to fall to zero at both ends.
    ends = [wave_aa.min() * (1 - 1e-6), wave_aa.max() * (1 + 1e-6)]
    return Filter(name, data=(np.r_[wave_aa, ends], np.r_[np.maximum(response, 0), 0, 0]))
