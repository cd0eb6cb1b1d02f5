"""Deriving a law from your own simulation, by the method of Sommovigo et al. (2026)."""

from dustlaw.derive.bottleneck import Dimension, dimension
from dustlaw.derive.law_search import LawSearch, derive_law
from dustlaw.derive.relation_search import RelationSearch, derive_relations

__all__ = [
    "Dimension",
    "LawSearch",
    "RelationSearch",
    "derive_law",
    "derive_relations",
    "dimension",
]
