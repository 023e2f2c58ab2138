"""What a caller's SymPy input looked like, so that results are made of the same objects."""

from dataclasses import dataclass, field
from typing import Any


@dataclass
class Originals:
    symbols: dict[str, Any] = field(default_factory=dict)  # by their names in the text notation
    indices: dict[str, Any] = field(default_factory=dict)
    first: dict[str, int] = field(default_factory=dict)  # whether an array's subscripts count from 0 or 1

    def copy(self) -> "Originals":
        return Originals(dict(self.symbols), dict(self.indices), dict(self.first))

    @property
    def origin(self) -> int:
        """From which number the caller's indices count."""
        return max(self.first.values(), default=0)
