"""The config file of a study. docs/catalogues.md describes every key."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

from dustlaw.config import NUMBER, Schema, checked, read_toml

PROPERTIES = ("radius", "inclination", "axis_ratio", "z_gas")
TABLE: Schema = {
    **dict.fromkeys(["id", "redshift", "redshift_error", "distance", "ebv", *PROPERTIES], str),
    **{f"{name}_error": str for name in PROPERTIES},
    **{f"{name}_unit": str for name in ("distance", "radius", "inclination")},
    "redshift_range": list,
    "extinction_curve": str,
    "missing": list,
}
PHOTOMETRY: Schema = {
    **dict.fromkeys(["flux", "error", "inverse_variance", "upper_limit", "unit"], str),
    "negative_errors": str,
    "zero_point": NUMBER,
    "limit_sigma": NUMBER,
}
BAND: Schema = {**PHOTOMETRY, "filter": str, "curve": str, "wavelength_unit": str}
MODEL: Schema = {
    **dict.fromkeys(["sfh", "cosmology", "grid"], str),
    **dict.fromkeys(["error_floor", "gas_logu", "nir_index"], NUMBER),
    "priors": dict,
}
SAMPLER: Schema = {"live_points": int, "steps": int}
SECTIONS = {"table": TABLE, "photometry": PHOTOMETRY, "model": MODEL, "sampler": SAMPLER}
TOP: Schema = {**dict.fromkeys([*SECTIONS, "bands", "law_priors"], dict), "laws": list, "seed": int}


@dataclass(frozen=True)
class Settings:
    """A config file whose keys are all known. File names in it are relative to ``folder``."""

    folder: Path = Path()
    laws: list[str] | None = None
    seed: int | None = None
    table: dict[str, Any] = field(default_factory=dict)
    photometry: dict[str, Any] = field(default_factory=dict)
    bands: dict[str, dict[str, Any]] = field(default_factory=dict)
    model: dict[str, Any] = field(default_factory=dict)
    sampler: dict[str, Any] = field(default_factory=dict)
    law_priors: dict[str, dict[str, Any]] = field(default_factory=dict)


Config = str | PathLike[str] | Mapping[str, Any] | Settings | None


def read_settings(config: Config) -> Settings:
    """Check a config: a TOML file, or a dictionary with the same contents."""
    if config is None or isinstance(config, Settings):
        return config or Settings()
    folder = Path() if isinstance(config, Mapping) else Path(config).parent
    top = checked(config if isinstance(config, Mapping) else read_toml(config), TOP, "the config")
    for name, schema in SECTIONS.items():
        top[name] = checked(top.get(name, {}), schema, f"[{name}]")
    bands = top.get("bands", {})
    checked(bands, dict.fromkeys(bands, (dict, str)), "[bands]")
    top["bands"] = {
        name: checked({"filter": band} if isinstance(band, str) else band, BAND, f"band {name}")
        for name, band in bands.items()
    }
    law_priors = top.get("law_priors", {})
    checked(law_priors, dict.fromkeys(law_priors, dict), "[law_priors]")
    return Settings(folder, **top)
