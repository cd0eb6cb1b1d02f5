"""Dust on a whole simulated population: the forward model of Hahn et al. (2022), and ABC."""

from dustlaw.population.inference import run_abc
from dustlaw.population.population import Population
from dustlaw.population.posterior import Posterior
from dustlaw.population.survey import Observed, Survey
from dustlaw.priors import EDA

__all__ = ["EDA", "Observed", "Population", "Posterior", "Survey", "run_abc"]
