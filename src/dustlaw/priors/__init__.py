"""Priors on dust: scaling relations with galaxy properties, and plain distributions."""

from dustlaw.priors.distributions import (
    Distribution,
    Fixed,
    LogUniform,
    Normal,
    StudentT,
    TruncatedNormal,
    Uniform,
)
from dustlaw.priors.dust_model import DEFAULT_LAWS, DustModel, dust_model, dust_models, prescription
from dustlaw.priors.eda import EDA
from dustlaw.priors.host import Host, Known
from dustlaw.priors.law_file import load_law
from dustlaw.priors.tng import MIXTURES, TNGPrior

__all__ = [
    "DEFAULT_LAWS",
    "EDA",
    "MIXTURES",
    "Distribution",
    "DustModel",
    "Fixed",
    "Host",
    "Known",
    "LogUniform",
    "Normal",
    "StudentT",
    "TNGPrior",
    "TruncatedNormal",
    "Uniform",
    "dust_model",
    "dust_models",
    "load_law",
    "prescription",
]
