"""One identity of the book. Its sides are read when they are first needed."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import Literal, NamedTuple

from matcalc.errors import MatcalcError
from matcalc.reading import read, read_in
from matcalc.steps import Phrase
from matcalc.terms import build, properties
from matcalc.terms.core import Term
from matcalc.terms.problem import Problem

Use = Literal[
    "prepare",  # rewrites the function before it is differentiated
    "linear",  # moves d inwards without a line of its own
    "differentiate",  # moves d inwards
    "simplify",  # leads to the normal form
    "present",  # leads from the normal form to the one that people write
    "custom",  # a user's identity, applied to the function and to the result
    "cited",  # what a procedure does
]

CONDITIONS: dict[str, Callable[[Term], bool]] = {
    "invertible": properties.is_invertible,
    "nonzero": properties.is_nonzero,
    "nonnegative": properties.is_nonnegative,
    "an integer": build.is_integer,
    "even": properties.is_even,
    "a negative integer": lambda term: term.op == "number" and build.is_integer(term) and term.data < 0,
}


class ProofLine(NamedTuple):
    term: Term | None
    reason: str


@cache
def _declared(given: str) -> Problem:
    return read(f"{given}\n0")


@dataclass(frozen=True, eq=False)
class Rule:
    name: str
    subject: str
    reason: str
    given: str
    left_text: str
    right_text: str
    use: Use = "cited"
    when: tuple[str, ...] = ()  # such as "A is invertible"
    quiet: bool = False  # bookkeeping, which a line does not give as its reason
    show: bool = False  # a line gives the identity itself as its reason
    proof_text: tuple[tuple[str, str], ...] = field(default=(), repr=False)

    @cached_property
    def _read_left(self) -> tuple[Term, Problem]:
        return read_in(_declared(self.given), self.left_text)

    def _read(self, text: str) -> Term:
        return read_in(self._read_left[1], text)[0]

    @cached_property
    def left(self) -> Term:
        return self._read_left[0]

    @cached_property
    def right(self) -> Term:
        return self._read(self.right_text)

    @cached_property
    def proof(self) -> tuple[ProofLine, ...]:
        return tuple(ProofLine(self._read(text) if text else None, why) for text, why in self.proof_text)

    @cached_property
    def conditions(self) -> tuple[tuple[Term, Callable[[Term], bool]], ...]:
        found = []
        for condition in self.when:
            subject, _, claim = condition.rpartition(" is ")
            if claim not in CONDITIONS:
                known = ", ".join(f"'A is {claim}'" for claim in CONDITIONS)
                raise MatcalcError(f"rule {self.name}: the condition {condition!r} is not one of {known}")
            found.append((self._read(subject), CONDITIONS[claim]))
        return tuple(found)

    @cached_property
    def phrase(self) -> Phrase:
        return (build.equation(self.left, self.right),) if self.show else (self.reason,)
