"""The search for the shortest form: multiply out a little or wholly, factor again, and keep the best."""

from collections.abc import Iterable, Iterator

from matcalc.book.rules import Book
from matcalc.simplify.algebra import Rewrite, coefficient_and_rest, primitive
from matcalc.simplify.expand import MULTILINEAR, expand
from matcalc.simplify.factor import Factoriser
from matcalc.simplify.normal import LINEAR, Normaliser
from matcalc.simplify.present import Presenter
from matcalc.terms import build
from matcalc.terms.core import Term
from matcalc.terms.naming import length
from matcalc.terms.replace import rebuild
from matcalc.terms.walk import base_and_exponent, is_negated, is_zero, subterms, summands

_SEARCHED = 700  # nodes; a larger term is not multiplied out, though its parts may be
_FACTORED = 40  # terms; a longer sum is not searched for common factors
_POLYNOMIAL = (*MULTILINEAR, *LINEAR, "add", "transpose", "sum")
_CLOSED = ("named", "member", "d", "index", "eye", "ones", "zeros", "unit", "commutation")


class Simplifier:
    """Simplifies the terms of one derivation. `sources` hold the groupings and names to keep."""

    def __init__(self, book: Book, sources: Iterable[Term] = ()) -> None:
        self.book = book
        self.normal = Normaliser(book)
        self.present = Presenter(self.normal, sources)
        self._factor = Factoriser(self.normal, self.cost)
        self._costs: dict[Term, float] = {}
        self._short: dict[Term, Term] = {}

    def tidy(self, term: Term) -> Term:
        """Collected and cancelled, but not regrouped."""
        return self.present(self.normal(term))

    def __call__(self, term: Term) -> Term:
        """The shortest form found."""
        return self.present(self.shortest(self.normal(term)))

    def since(self, mark: int) -> list[Rewrite]:
        return self.normal.log[mark:]

    @property
    def mark(self) -> int:
        """A place in the record of rules used."""
        return len(self.normal.log)

    def cost(self, term: Term) -> float:
        """About the length of a normal form once it is presented. A bracket costs a little."""
        if term not in self._costs:
            self._costs[term] = self._cost(term)
        return self._costs[term]

    def _cost(self, term: Term) -> float:
        if term.op in _CLOSED or not term.args:
            return length(term)
        if spelling := self.present.spellings.get(term):
            return min(length(coefficient_and_rest(spelling)[1]), 3 + length(spelling) / 4)
        own = length(term) - sum(map(length, term.args))
        inside = sum(map(self.cost, term.args))
        if term.op == "add":
            sizes = [abs(coefficient_and_rest(part)[0]) for part in term.args]
            shared = len(sizes) - 1 if len(set(sizes)) == 1 and sizes[0] != 1 else 0
            return inside + own - shared + 0.3
        return inside + own + (0.1 if term.op == "transpose" else 0)

    def shortest(self, term: Term) -> Term:
        """Of a normal form, as a normal form."""
        if term.op in _CLOSED or not term.has("add"):
            return term
        if term not in self._short:
            self._short[term] = term
            best = self._search(term)
            self._short[term] = self._short[best] = best
        return self._short[term]

    def _is_given(self, term: Term) -> bool:
        return primitive(term)[1] in self.present.spellings

    def _inside(self, term: Term) -> Term:
        """With its sums, and the arguments of its functions, each shortened alone."""

        def visit(part: Term) -> Term:
            if part.op in _CLOSED or not part.has("add") or self._is_given(part):
                return part
            if part.op == "add" or part.op not in _POLYNOMIAL or part.size > _SEARCHED:
                return self.shortest(part)
            return rebuild(part, [visit(arg) for arg in part.args])

        arguments = map(visit if term.op in _POLYNOMIAL else self.shortest, term.args)
        return self.normal(rebuild(term, list(arguments)))

    def _factored(self, term: Term) -> Term:
        return self._factor(term) if len(summands(term)) <= _FACTORED else term

    def _search(self, term: Term) -> Term:
        if self._is_given(term) and term.op != "add":
            return term
        log, start = self.normal.log, self.mark
        best, used = term, []
        mark = start
        for name, candidate in self._candidates(term):
            if self.cost(candidate) < self.cost(best) - 0.05:
                best, used = candidate, [Rewrite(self.book.cite(name), term, candidate), *log[mark:]]
            mark = self.mark
        log[start:] = used
        return best

    def _candidates(self, term: Term) -> Iterator[tuple[str, Term]]:
        if term.op not in _POLYNOMIAL or term.size > _SEARCHED:
            yield "factor", self._factored(self._inside(term))
            return
        factored = self._factored(term)
        yield "factor", factored
        yield "factor", self._factored(self._inside(factored))
        seen = {term}
        for kept in (self.present.spellings, ()):
            wide = expand(self.normal, term, kept)
            if wide not in seen:
                seen.add(wide)
                yield "expand", self._polish(self._factored(wide))
        if term.op == "add":
            yield from (("factor", joined) for joined in self._over_one_denominator(term))

    def _polish(self, term: Term) -> Term:
        """Shorten the sums that factoring made, if they are smaller than the whole."""
        return term if term.op in _CLOSED or not term.args else min(term, self._inside(term), key=self.cost)

    def _over_one_denominator(self, term: Term) -> Iterator[Term]:
        """The sum over each denominator that is itself a sum."""
        worst: dict[Term, Term] = {}
        for part in term.args:
            scalars, matrix = build.split(part)
            entries = (matrix.args if matrix.op == "hadamard" else (matrix,)) if matrix else ()
            for base, exponent in map(base_and_exponent, (*scalars, *entries)):
                if base.op == "add" and exponent.op == "number" and exponent.data < 0:
                    worst[base] = min(worst.get(base, exponent), exponent, key=lambda e: e.data)
        for base, exponent in list(worst.items())[:2]:
            cleared = build.add(
                *(build.hadamard(part, build.power(base, build.neg(exponent))) for part in term.args)
            )
            top = self._factored(expand(self.normal, self.normal(cleared)))
            yield self.normal(build.hadamard(top, build.power(base, exponent)))

    def vanishes(self, term: Term) -> bool:
        """Whether the term is proved to be zero."""
        wide = expand(self.normal, self.normal(term), most=400)
        if is_zero(wide) or is_zero(self.shortest(wide)):
            return True
        powers = (part for part in subterms(wide) if part.op == "pow" and is_negated(part.args[1]))
        return any(part.arg.op == "add" for part in powers) and any(
            map(is_zero, self._over_one_denominator(wide) if wide.op == "add" else ())
        )


def simplify(term: Term, book: Book) -> Term:
    """The shortest form found, which is the term itself unless one is shorter."""
    while True:
        names = [part for part in subterms(term) if part.op == "named"]
        shorter = Simplifier(book, names)(term)
        if (length(shorter), shorter.size) >= (length(term), term.size):
            return term
        term = shorter


def provably_equal(a: Term, b: Term, book: Book) -> bool:
    return a.shape == b.shape and Simplifier(book).vanishes(build.sub(a, b))
