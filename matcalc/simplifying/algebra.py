"""What the parts of the normaliser share: order, sums, transposes, and the record of rules used."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from fractions import Fraction
from math import gcd, lcm
from typing import NamedTuple

from matcalc.book.match import Matcher
from matcalc.book.rule import Rule
from matcalc.book.rules import Book
from matcalc.steps import Phrase
from matcalc.terms import build
from matcalc.terms.core import ONE, Term, node
from matcalc.terms.properties import is_symmetric, kind
from matcalc.terms.walk import cached, summands

UNIT = Fraction(1)


class Rewrite(NamedTuple):
    """One use of a rule."""

    rule: Rule
    before: Term
    after: Term
    phrase: Phrase = ()  # where there is more to say than the rule's own reason


@cached
def leading_name(term: Term) -> str:
    if term.op in ("symbol", "index", "named"):
        return term.name
    return next((name for name in map(leading_name, term.args) if name), "")


@cached
def order(term: Term) -> tuple[bool, int, bool, str, int]:
    """The order of operands that commute: constants, then short before long, then by name."""
    base = term.arg if term.op == "pow" else term
    return (
        base.op not in ("number", "pi", "ones", "eye"),
        base.size,
        kind(base) != "dimension",
        leading_name(term),
        term.digest,
    )


@cached
def _transposes(term: Term) -> int:
    return 0 if term.op == "named" else (term.op == "transpose") + sum(map(_transposes, term.args))


def awkwardness(term: Term) -> tuple[bool, int, int, str, int]:
    """Of a term and its transpose, the less awkward one stands in the normal form."""
    return (not term.is_column, _transposes(term), term.size, leading_name(term), term.digest)


@cached
def coefficient_and_rest(term: Term) -> tuple[Fraction, Term]:
    if term.op == "number":
        return term.data, ONE
    if term.op != "mul" or term.arg.op != "number":
        return UNIT, term
    return term.arg.data, term.args[1] if len(term.args) == 2 else node("mul", term.args[1:], term.shape)


def scaled(coefficient: Fraction | int, term: Term) -> Term:
    """A multiple of a normal form, which is one too."""
    if coefficient == 1:
        return term
    return build.add(*(build.scale(coefficient, part) for part in summands(term)))


@cached
def primitive(term: Term) -> tuple[Fraction, Term]:
    """A normal form as a number times one whose coefficients are coprime integers, the first positive."""
    if term.op != "add":
        return coefficient_and_rest(term)
    numbers = [coefficient_and_rest(part)[0] for part in term.args]
    content = Fraction(gcd(*(c.numerator for c in numbers)), lcm(*(c.denominator for c in numbers)))
    if numbers[0] < 0:
        content = -content
    return content, scaled(1 / content, term)


class Algebra(ABC):
    """Calling it gives the normal form of a term. Its other methods take and give normal forms."""

    def __init__(self, book: Book) -> None:
        self.book = book
        self.log: list[Rewrite] = []
        self.matcher = Matcher(self)
        self._flips: dict[Term, Term] = {}

    @abstractmethod
    def __call__(self, term: Term) -> Term: ...

    def cite(self, name: str, before: Term, after: Term, phrase: Phrase = ()) -> Term:
        self.log.append(Rewrite(self.book.cite(name), before, after, phrase))
        return after

    def by_book(self, term: Term) -> Term | None:
        """The normal form after the first of the book's simplifications that fits the top of the term."""
        found = self.book.rewrite("simplify", term, self.matcher)
        return self(self.cite(found[0].name, term, found[1])) if found else None

    def finish(self, term: Term) -> Term:
        return self.by_book(term) or term

    def add(self, parts: Iterable[Term], like: Term) -> Term:
        """The sum of normal forms that have the shape of `like`."""
        flat = [summand for part in parts for summand in summands(part) if summand.op != "zeros"]
        totals: dict[Term, Fraction] = {}
        for coefficient, rest in map(coefficient_and_rest, flat):
            totals[rest] = totals[rest] + coefficient if rest in totals else coefficient
        kept = [build.scale(totals[rest], rest) for rest in sorted(totals, key=order) if totals[rest]]
        result = build.add(*kept) if kept else build.zeros(*like.shape)
        if len(totals) < len(flat) and like.op == "add":
            self.cite("collect", like, result)
        return result

    def flip(self, term: Term) -> Term:
        """The transpose."""
        if term.is_scalar:
            return term
        if term not in self._flips:
            self._flips[term] = self._flip(term)
        return self._flips[term]

    def _flip(self, term: Term) -> Term:
        match term.op:
            case "transpose":
                return self(term.arg)
            case "add":
                return self.add(map(self.flip, term.args), build.zeros(term.columns, term.rows))
            case "mul":
                return build.mul(*term.args[:-1], self.link(self.flip(term.args[-1])))
            case "matmul":
                return self(build.mul(*map(self.flip, reversed(term.args))))
            case "kron":
                return self(build.kron(*map(self.flip, term.args)))
            case "commutation":
                return build.commutation(*reversed(term.args))
            case "ones":
                return build.ones(term.columns, term.rows)
        return term if is_symmetric(term) else build.transpose(term)

    def link(self, term: Term) -> Term:
        """As a factor: a sum has its content taken out, and is turned to its less awkward side."""
        if term.op != "add":
            return term
        content, own = primitive(term)
        if not term.is_column and (term.is_square or term.is_row or term.has("transpose")):
            other_content, other = primitive(self.flip(term))
            if other.op == "add" and awkwardness(other) < awkwardness(own):
                return build.scale(other_content, build.transpose(other))
        return build.scale(content, own)
