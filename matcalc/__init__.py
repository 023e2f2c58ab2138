"""Matrix calculus, step by step."""

from matcalc.errors import MatcalcError

__all__ = ["MatcalcError"]
