"""Pushing d inwards, one rule a line, until it stands only on the variables."""

from collections.abc import Callable
from functools import cache

from matcalc.book.match import Matcher, instantiate
from matcalc.book.rule import Use
from matcalc.calculus.record import Record
from matcalc.calculus.variables import Variable
from matcalc.errors import MatcalcError
from matcalc.reading import read
from matcalc.simplifying.algebra import Rewrite
from matcalc.simplifying.indices import apart_from_itself
from matcalc.simplifying.normal import OPAQUE
from matcalc.steps import LineKind
from matcalc.terms import build
from matcalc.terms.core import MINUS_ONE, ONE, PI, Term, number
from matcalc.terms.functions import FUNCTIONS
from matcalc.terms.replace import INDEX_NAMES, rebuild, substitute
from matcalc.terms.text import brief
from matcalc.terms.walk import bare, chain, free_indices, fresh, is_negated, is_zero, subterms

_LINES = 7  # further rules share one line
_LAYERS = 4  # a large function with this many named parts is differentiated part by part
_WRITTEN_OUT = 6  # the differential of a higher matrix power is a sum over an index
_PRODUCT_RULES = {
    "mul": "product-rule",
    "matmul": "product-rule",
    "hadamard": "hadamard-product-rule",
    "kron": "kronecker-product-rule",
}


@cache
def _slope(name: str) -> tuple[Term, Term]:
    """The derivative of an entry-wise function, and its argument."""
    problem = read(f"x: matrix(m, n); {FUNCTIONS[name].derivative}")
    return problem.term, problem.symbols["x"]


def _minus_outside(term: Term) -> Term:
    if term.op == "add" and term.has("d") and all(map(is_negated, term.args)):
        return build.neg(build.add(*map(build.neg, term.args)))
    return term


def _signs_outside(term: Term) -> Term:
    """With signs and constant scalars in front of brackets, sums and traces, and differentials last."""
    if term.op == "mul":
        return build.mul(
            *sorted(map(_minus_outside, term.args), key=lambda a: (not a.is_scalar, a.has("d"), a.size > 3))
        )
    if term.op in (*_PRODUCT_RULES, "transpose"):
        return rebuild(term, [_minus_outside(arg) for arg in term.args])
    if term.op in ("sum", "tr", "total") and (inside := _minus_outside(term.arg)).op == "mul":
        bound = term.args[1:]
        fixed = [a for a in inside.args if a.is_scalar and a.free.isdisjoint(bound)]
        rest = build.mul(ONE, *(arg for arg in inside.args if arg not in fixed))
        return build.mul(*fixed, rebuild(term, [rest, *bound]))
    return term


def replace_differentials(term: Term, change: Callable[[Term], Term]) -> Term:
    """Put change(u) for each d(u)."""
    done: dict[Term, Term] = {}

    def visit(part: Term) -> Term:
        if not part.has("d"):
            return part
        if part not in done:
            if part.op == "d":
                done[part] = change(part.arg)
            else:
                done[part] = _signs_outside(rebuild(part, [visit(arg) for arg in part.args]))
        return done[part]

    return visit(term)


def carriers(term: Term) -> list[Term]:
    """The parts that hold a differential, each before its operands."""
    found: dict[Term, None] = {}

    def visit(part: Term) -> None:
        if part.has("d") and part not in found:
            for arg in reversed(part.args):
                visit(arg)
            found[part] = None

    visit(term)
    return list(reversed(found))


class Differentiator:
    def __init__(self, record: Record, taken: set[str]) -> None:
        self.record, self.book, self.taken = record, record.book, taken
        self.changing = frozenset(variable.symbol for variable in record.variables)
        self._layers: set[Term] = set()
        self._names: dict[Term, Term] = {}
        self._spread: dict[Term, Term] = {}
        self._opened: dict[Term, Rewrite] = {}
        self._finished: dict[Term, Term] = {}

    def depends(self, term: Term) -> bool:
        return not term.free.isdisjoint(self.changing)

    def __call__(self, term: Term, kind: LineKind = "differential", by: Variable | None = None) -> Term:
        """The differential, with its lines written down."""
        named = (
            [p for p in subterms(term) if p.op == "named" and self.depends(p)] if term.has("named") else []
        )
        self._names = {bare(part): part for part in named if bare(part).args}
        if term.size > OPAQUE and len(named) >= _LAYERS:
            self._layers = set(named)
        line = self.spread(term)
        dropped = is_zero(line) or (bare(term).op == "add" and not all(map(self.depends, bare(term).args)))
        if dropped or len(self._waiting(line)) != 1 or line.has("sum") or bare(term).op == "add":
            reason = ("it is constant",) if is_zero(line) else ()
            self.record.write(kind, line, "constant" if dropped else "linearity", reason=reason, by=by)
        for _ in range(_LINES):
            waiting = [self.open(part) for part in self._waiting(line) if part not in self._layers]
            if not waiting:
                break
            now = {r.before.arg: r for r in waiting if r.rule.phrase == waiting[0].rule.phrase}
            line = replace_differentials(line, lambda u: now[u].after if u in now else build.d(u))  # noqa: B023
            self.record.write(kind, line, None, list(now.values()), by=by)
            line = self._through_inverse(line, list(now.values()), kind, by)
        if self._waiting(line):
            known = set(self._opened) - set(self._waiting(line))
            line = replace_differentials(line, self.finish)
            used = [rewrite for part, rewrite in self._opened.items() if part not in known]
            self.record.write(kind, line, "chain-rule", used, reason=("the same rules, part by part",), by=by)
        return line

    def _through_inverse(self, line: Term, used: list[Rewrite], kind: LineKind, by: Variable | None) -> Term:
        """Write the adjugate that the differential of a determinant brings as det(A)*inv(A)."""
        rewrites = [found for rewrite in used if (found := self._cramer(rewrite))]
        if rewrites:
            line = substitute(line, {rewrite.before: rewrite.after for rewrite in rewrites})
            self.record.write(kind, line, None, rewrites, by=by)
        return line

    def _cramer(self, rewrite: Rewrite) -> Rewrite | None:
        if rewrite.rule.name != "determinant":
            return None
        matrix = bare(rewrite.before.arg).arg
        if any(link.is_column for link in chain(bare(matrix))):
            return None  # an outer product has no inverse
        rule, adjugate = self.book.cite("adjugate"), build.adj(matrix)
        return Rewrite(rule, adjugate, Matcher().rewrite(rule, adjugate) or adjugate)

    @staticmethod
    def _waiting(line: Term) -> list[Term]:
        return [p.arg for p in carriers(line) if p.op == "d" and p.arg.op not in ("symbol", "member")]

    def at_once(self, term: Term) -> Term:
        """The differential, with no lines."""
        return replace_differentials(self.spread(term), self.finish)

    def finish(self, term: Term) -> Term:
        """The differential of a waiting part, all the way down."""
        if term.op in ("symbol", "member"):
            return build.d(term)
        if term not in self._finished:
            if term in self._layers:
                whole = self.at_once(term.arg)
                whole = build.named(fresh([f"d{term.name}"], self.taken), whole) if whole.has("d") else whole
            else:
                rewrite = self.open(term)
                cramer = self._cramer(rewrite)
                opened = substitute(rewrite.after, {cramer.before: cramer.after}) if cramer else rewrite.after
                whole = replace_differentials(opened, self.finish)
            self._finished[term] = whole
        return self._finished[term]

    def spread(self, term: Term) -> Term:
        """d(term), moved inwards as far as linearity allows."""
        if not self.depends(term):
            return build.zeros(*term.shape)
        if term not in self._spread:
            self._spread[term] = _signs_outside(self._linear(term) or build.d(term))
        return self._spread[term]

    def _linear(self, term: Term) -> Term | None:
        inner = bare(term)
        if term in self._layers or inner.op in ("symbol", "member"):
            return build.d(term if term in self._layers else inner)
        if self._from_book("differentiate", term):
            return None
        if inner.op == "add":
            self.book.cite("linearity")
            return build.add(*map(self.spread, inner.args))
        if inner.op in ("sum", "entry", "row"):
            self.book.cite("sum-rule" if inner.op == "sum" else "linearity")
            return rebuild(inner, [self.spread(inner.arg), *inner.args[1:]])
        if inner.op in _PRODUCT_RULES and sum(map(self.depends, inner.args)) == 1:
            self.book.cite("linearity")
            return self._product(inner)
        rewrite = self._from_book("linear", term)
        return rewrite.after if rewrite else None

    def _from_book(self, use: Use, term: Term) -> Rewrite | None:
        whole = build.d(term)
        found = self.book.rewrite(use, whole)
        return Rewrite(found[0], whole, replace_differentials(found[1], self.spread)) if found else None

    def open(self, term: Term) -> Rewrite:
        """One rule that is not linearity, applied to d(term)."""
        if term not in self._opened:
            rewrite = self._from_book("differentiate", term) or self._procedure(term)
            rewrite = rewrite._replace(after=self._with_names(self._off_diagonal(rewrite.after, term)))
            self._opened[term] = rewrite
        return self._opened[term]

    def _off_diagonal(self, change: Term, term: Term) -> Term:
        """The distance of a member from itself is always 0, and so is its differential: divide that by 1."""
        if len(free_indices(term)) < 2 or bare(term).op not in ("norm", "pow"):
            return change
        simplifier, base = self.record.simplifier, bare(term) if bare(term).op == "norm" else bare(term).arg
        guarded = apart_from_itself(simplifier.normal, base)
        divisors = [p for p in subterms(change) if p.op == "pow" and p.arg is base and is_negated(p.args[1])]
        return substitute(
            change, {p: build.power(guarded, p.args[1]) for p in divisors if guarded is not base}
        )

    def _with_names(self, term: Term) -> Term:
        """With the user's names again, wherever a rule has written out what they stand for."""
        if not self._names or term.op in ("named", "d") or not term.args:
            return term
        if term not in self._names:
            self._names[term] = rebuild(term, [self._with_names(arg) for arg in term.args])
        return self._names[term]

    def _procedure(self, term: Term) -> Rewrite:
        inner = bare(term)
        match inner.op:
            case op if op in _PRODUCT_RULES:
                name, after = _PRODUCT_RULES[op], self._product(inner)
            case "apply":
                name, after = "chain-rule", build.hadamard(self._derivative(inner), self.spread(inner.arg))
            case "polygamma":
                order, argument = inner.args
                slope = build.polygamma(number(order.data + 1), argument)
                name, after = "polygamma", build.hadamard(slope, self.spread(argument))
            case "pow":
                name, after = "power-rule", self._power(inner)
            case "mpow":
                name, after = "matrix-power-rule", self._matrix_power(inner)
            case _:
                raise MatcalcError(
                    f"cannot differentiate {brief(inner)}: the book has no rule for {inner.op}"
                )
        return Rewrite(self.book.cite(name), build.d(term), after)

    def _product(self, term: Term) -> Term:
        args = term.args
        places = [place for place, arg in enumerate(args) if self.depends(arg)]
        return build.add(*(rebuild(term, [*args[:k], self.spread(args[k]), *args[k + 1 :]]) for k in places))

    def _derivative(self, term: Term) -> Term:
        slope, x = _slope(term.data)
        binding = {x: term.arg, x.rows: term.rows, x.columns: term.columns}
        if "pi" in self.taken:  # the user's own pi hides the constant
            binding[PI] = build.apply("arccos", MINUS_ONE)
        return instantiate(slope, binding)

    def _power(self, term: Term) -> Term:
        base, exponent = term.args
        parts = []
        if self.depends(base):
            lowered = build.sub(exponent, ONE)
            if base.op == "norm" and exponent.op == "number":  # straight to a form that holds at zero too
                change = build.inner(base.arg, self.spread(base.arg))
                parts.append(build.mul(exponent, build.power(base, build.sub(lowered, ONE)), change))
            else:
                parts.append(build.hadamard(exponent, build.power(base, lowered), self.spread(base)))
        if self.depends(exponent):
            parts.append(build.hadamard(build.apply("log", base), term, self.spread(exponent)))
        return build.add(*parts)

    def _matrix_power(self, term: Term) -> Term:
        base, count = term.args[0], self.record.simplifier.normal(term.args[1])
        if free_indices(count):
            raise MatcalcError(
                f"cannot differentiate {brief(term)}, whose power holds an index. That also arises in the "
                f"second derivative of a matrix power that is symbolic or above {_WRITTEN_OUT}"
            )
        if count.op == "add":  # so that each sum below runs over a whole dimension
            return self._product(build.mul(*(build.mpow(base, part) for part in count.args)))
        if is_negated(count):
            base, count = build.inv(base), build.neg(count)
        change = self.spread(base)

        def summand(j: Term) -> Term:
            return build.mul(
                build.mpow(base, j), change, build.mpow(base, build.sub(build.sub(count, ONE), j))
            )

        if count.op == "number" and count.data <= _WRITTEN_OUT:
            return build.add(*(summand(number(j)) for j in range(int(count.data))))
        index = build.index(fresh(INDEX_NAMES, self.taken), count)
        return build.summation(summand(index), index)
