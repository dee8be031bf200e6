"""How sure are we? Intervals and tests by resampling."""

from howsure.errors import HowsureError, HowsureWarning

__all__ = ["HowsureError", "HowsureWarning"]
