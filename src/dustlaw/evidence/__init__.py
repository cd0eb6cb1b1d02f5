"""The likelihood, nested sampling, and the comparison of laws."""

from dustlaw.evidence.comparison import Comparison, load
from dustlaw.evidence.fit import Fit, run_fit
from dustlaw.evidence.galaxy import Galaxy
from dustlaw.evidence.model import GalaxyModel, Model
from dustlaw.evidence.nested import Sampler

__all__ = ["Comparison", "Fit", "Galaxy", "GalaxyModel", "Model", "Sampler", "load", "run_fit"]
