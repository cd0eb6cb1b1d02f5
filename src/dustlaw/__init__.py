"""Dust attenuation laws for SED fitting, and the Bayesian evidence for each."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Loaded on first use, so that `import dustlaw` and `dustlaw --help` are instant.
_PUBLIC = {
    "dustlaw.laws": (
        "AttenuationLaw",
        "Calzetti00",
        "KriekConroy13",
        "Li08",
        "Noll09",
        "PowerLaw",
        "Salim18",
        "Sommovigo26",
    ),
    "dustlaw.priors": ("DustModel", "Known", "TNGPrior", "dust_model", "load_law"),
    "dustlaw.evidence": ("Comparison", "Galaxy", "Model", "Sampler", "load"),
    "dustlaw.catalogue": ("Catalogue", "Study", "example_galaxy", "read_catalogue"),
    "dustlaw.api": ("calibrate", "compare", "compare_catalogue", "report"),
    "dustlaw.tables": ("read_table",),
    "dustlaw.errors": ("InputError",),
}
_HOME = {name: module for module, names in _PUBLIC.items() for name in names}
__all__ = sorted(_HOME)


def __getattr__(name: str) -> Any:
    if name not in _HOME:
        raise AttributeError(f"module 'dustlaw' has no attribute {name!r}")
    return getattr(import_module(_HOME[name]), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
