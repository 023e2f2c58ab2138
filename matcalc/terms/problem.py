"""A problem as it was read."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from matcalc.terms.core import Term


@dataclass(frozen=True)
class Problem:
    term: Term
    symbols: Mapping[str, Term]  # declared ones in their order, then the others; dimensions too
    definitions: Mapping[str, Term] = field(default_factory=dict)  # the user's named parts
    inferred: frozenset[str] = frozenset()  # the symbols whose kind was guessed
    name: str = "f"  # what the user calls the function, as in f(x) = ...
