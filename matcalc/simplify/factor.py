"""Taking out common factors, where that makes a sum shorter."""

from collections.abc import Callable, Iterator
from fractions import Fraction
from typing import NamedTuple

from matcalc.simplify.algebra import Algebra
from matcalc.simplify.chains import base_and_power, upside
from matcalc.terms import build
from matcalc.terms.core import ONE, Term, number
from matcalc.terms.replace import rebuild
from matcalc.terms.walk import base_and_exponent, chain, summands

Cost = Callable[[Term], float]
_TRIED = ((3, 3), (6, 2))  # up to so many terms, so many of the best factors are tried; beyond, one


class Common(NamedTuple):
    """Something that a term has, and that it may share with others."""

    how: str  # "scalar", "entrywise", "matrix", "left", "right", "kron-left", "kron-right", or an operator
    what: Term  # the factor, or the index of a sum, or the shape of an operator's operand as zeros
    sign: int = 1  # of the exponent


class Share(NamedTuple):
    term: Term
    exponent: Fraction
    without: Callable[[Fraction], Term]  # the term without that power of the factor


def _commuting(
    how: str, parts: tuple[Term, ...], join: Callable[..., Term]
) -> Iterator[tuple[Common, Fraction, Callable[[Fraction], Term]]]:
    for place, part in enumerate(parts):
        base, exponent = base_and_exponent(part)
        if exponent.op != "number":
            base, exponent = part, ONE
        if base.op not in ("number", "ones", "eye", "diag") or exponent is not ONE:

            def without(k: Fraction, place: int = place, base: Term = base, own: Term = exponent) -> Term:
                return join(*parts[:place], build.power(base, number(own.data - k)), *parts[place + 1 :])

            yield Common(how, base, 1 if exponent.data > 0 else -1), exponent.data, without


def _ends(
    algebra: Algebra, links: tuple[Term, ...], around: Callable[[Term], Term], sides: tuple[str, ...]
) -> Iterator[tuple[Common, Fraction, Callable[[Fraction], Term]]]:
    for side in sides:
        end = links[0] if side == "left" else links[-1]
        base, exponent = base_and_power(algebra, end)
        if exponent.op != "number":
            base, exponent = end, ONE
        if end.op == "eye":
            continue

        def without(k: Fraction, side: str = side, base: Term = base, own: Term = exponent) -> Term:
            inner = base.columns if side == "left" else base.rows
            left = build.eye(inner) if own.data == k else build.mpow(base, number(own.data - k))
            return around(build.mul(left, *links[1:]) if side == "left" else build.mul(*links[:-1], left))

        yield Common(side, base, 1 if exponent.data > 0 else -1), exponent.data, without


def _shares(algebra: Algebra, term: Term) -> Iterator[tuple[Common, Fraction, Callable[[Fraction], Term]]]:
    """Every factor of a term, with its exponent and a way to leave it out."""
    scalars, matrix = build.split(term)
    yield from _commuting("scalar", scalars, lambda *rest: build.mul(*rest, matrix or ONE))
    if matrix is not None:
        cores = [(matrix, scalars)]
    else:
        cores = [(s, scalars[:k] + scalars[k + 1 :]) for k, s in enumerate(scalars)]
    for core, others in cores:

        def around(part: Term, others: tuple[Term, ...] = others) -> Term:
            return build.mul(*others, part)

        def whole(part: Term, others: tuple[Term, ...] = others) -> Callable[[Fraction], Term]:
            return lambda _: build.mul(*others, part)

        if not core.is_scalar:
            yield Common("matrix", core), Fraction(1), whole(ONE)
            yield from _ends(algebra, chain(core), around, ("left", "right"))
            whole_product = core.op in ("matmul", "kron") and not core.is_column and not core.is_row
            parts = core.args if core.op == "hadamard" else () if whole_product else (core,)
            yield from _commuting("entrywise", parts, lambda *rest: around(build.hadamard(*rest)))  # noqa: B023
        elif core.op == "matmul":
            mirror = tuple(build.transpose(link) for link in reversed(core.args))
            yield from _ends(algebra, core.args, around, ("left",))
            yield from _ends(algebra, (algebra.link(algebra(mirror[0])), *mirror[1:]), around, ("left",))
        if core.op == "sum":
            yield Common("sum", core.args[1]), Fraction(1), whole(core.arg)
        elif core.op == "transpose" and core.arg.op == "sum":
            yield Common("sum", core.arg.args[1]), Fraction(1), whole(build.transpose(core.arg.arg))
        elif core.op in ("tr", "total", "diag", "diagonal", "vec", "tril", "triu"):
            yield Common(core.op, build.zeros(*core.arg.shape)), Fraction(1), whole(core.arg)
        elif core.op == "kron":
            yield Common("kron-left", core.args[0]), Fraction(1), whole(core.args[1])
            yield Common("kron-right", core.args[1]), Fraction(1), whole(core.args[0])
        elif upside(core).op == "hadamard" and core.op == "transpose":
            turned = tuple(map(build.transpose, core.arg.args))
            yield from _commuting(
                "entrywise", tuple(map(algebra, turned)), lambda *rest: around(build.hadamard(*rest))
            )  # noqa: B023


def _restore(common: Common, exponent: Fraction, rest: Term, sample: Term) -> Term:
    how, what, _ = common
    match how:
        case "scalar" | "entrywise":
            return build.hadamard(build.power(what, number(exponent)), rest)
        case "left" | "right":
            link = what if exponent == 1 else build.mpow(what, number(exponent))
            return build.mul(link, rest) if how == "left" else build.mul(rest, link)
        case "matrix":
            return build.mul(rest, what)
        case "sum":
            return build.summation(rest, what)
        case "kron-left":
            return build.kron(what, rest)
        case "kron-right":
            return build.kron(rest, what)
    core = next(p for p in (sample.args if sample.op == "mul" else (sample,)) if p.op == how)
    return rebuild(core, [rest])


class Factoriser:
    def __init__(self, algebra: Algebra, cost: Cost) -> None:
        self.algebra, self.cost = algebra, cost
        self._done: dict[Term, Term] = {}

    def __call__(self, term: Term) -> Term:
        """The cheapest factored form found for a normal form."""
        if term.op != "add":
            return term
        if term not in self._done:
            self._done[term] = term
            tried = next((count for most, count in _TRIED if len(term.args) <= most), 1)
            options = [self._take_out(term, *group) for group in self._groups(term)[:tried]]
            self._done[term] = min([term, *options], key=self.cost)
        return self._done[term]

    def _groups(self, term: Term) -> list[tuple[Common, list[Share]]]:
        """The factors that several terms share, the most promising first."""
        groups: dict[Common, dict[Term, Share]] = {}
        for part in term.args:
            for common, exponent, without in _shares(self.algebra, part):
                if common.how != "sum" or common.what not in part.free:
                    groups.setdefault(common, {}).setdefault(part, Share(part, exponent, without))

        def promise(group: tuple[Common, list[Share]]) -> float:
            common, shares = group
            worth = 1.5 if common.what.op in ("zeros", "index") else self.cost(common.what)
            return -(len(shares) - 1) * worth - 100 * (len(shares) == len(term.args))

        return sorted(
            ((c, list(shares.values())) for c, shares in groups.items() if len(shares) > 1), key=promise
        )

    def _take_out(self, term: Term, common: Common, shares: list[Share]) -> Term:
        algebra = self.algebra
        exponent = min((share.exponent for share in shares), key=abs)
        inside = self(algebra(build.add(*(share.without(exponent) for share in shares))))
        taken = algebra(_restore(common, exponent, inside, shares[0].term))
        used = {share.term for share in shares}
        others = [part for part in term.args if part not in used]
        joined = algebra.add([taken, *others], build.zeros(*term.shape))
        return self(joined) if len(summands(joined)) < len(term.args) else joined
