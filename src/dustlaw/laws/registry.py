"""Finding a law by name."""

from typing import Any

from dustlaw.errors import unknown
from dustlaw.laws.base import AttenuationLaw
from dustlaw.laws.calzetti00 import Calzetti00
from dustlaw.laws.formula import FormulaLaw
from dustlaw.laws.kriekconroy13 import KriekConroy13
from dustlaw.laws.li08 import Li08
from dustlaw.laws.noll09 import Noll09
from dustlaw.laws.powerlaw import PowerLaw
from dustlaw.laws.salim18 import Salim18
from dustlaw.laws.sommovigo26 import Sommovigo26
from dustlaw.laws.tabulated import TabulatedLaw

Law = type[AttenuationLaw] | TabulatedLaw | FormulaLaw

LAWS: dict[str, type[AttenuationLaw]] = {
    law.__name__.lower(): law
    for law in (Sommovigo26, Calzetti00, Noll09, Salim18, KriekConroy13, Li08, PowerLaw)
}


def _extinction_curves() -> dict[str, Any]:
    from dust_extinction import averages, parameter_averages

    return {
        name.lower(): getattr(module, name)
        for module in (averages, parameter_averages)
        for name in module.__all__
    }


def find_law(name: str) -> Law:
    """Return one of dustlaw's laws, or an average curve of dust_extinction, by its class name."""
    key = name.strip().lower()
    if key in LAWS:
        return LAWS[key]
    curves = _extinction_curves()
    if key in curves:
        return TabulatedLaw.from_model(curves[key]())
    raise unknown("law", name, [*LAWS, *curves])
