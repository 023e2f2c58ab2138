"""Text to terms."""

from matcalc.reading.strict import read, read_in

__all__ = ["read", "read_in"]
