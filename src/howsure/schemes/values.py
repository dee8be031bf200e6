"""The path under which pickled `howsure.ml` models of version 1 name their schemes."""

from howsure.schemes.blocks import Blocks
from howsure.schemes.replacement import Bayesian, Poisson
from howsure.schemes.subsample import Subsample

__all__ = ["Bayesian", "Blocks", "Poisson", "Subsample"]
