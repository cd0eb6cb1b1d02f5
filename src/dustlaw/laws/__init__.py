"""Attenuation laws, A(λ)/A_V."""

from dustlaw.laws.base import AttenuationLaw, bounded
from dustlaw.laws.calzetti00 import Calzetti00
from dustlaw.laws.extension import Conventions
from dustlaw.laws.kriekconroy13 import KriekConroy13
from dustlaw.laws.li08 import Li08
from dustlaw.laws.noll09 import Noll09
from dustlaw.laws.powerlaw import PowerLaw
from dustlaw.laws.registry import LAWS, Law, find_law
from dustlaw.laws.salim18 import Salim18
from dustlaw.laws.sommovigo26 import Sommovigo26

__all__ = [
    "LAWS",
    "AttenuationLaw",
    "Calzetti00",
    "Conventions",
    "KriekConroy13",
    "Law",
    "Li08",
    "Noll09",
    "PowerLaw",
    "Salim18",
    "Sommovigo26",
    "bounded",
    "find_law",
]
