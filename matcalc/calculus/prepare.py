"""Rewriting the function, before it is differentiated, into the form that a lecturer starts from."""

from collections.abc import Callable

from matcalc.book.match import Matcher
from matcalc.book.rule import Use
from matcalc.calculus.record import Record
from matcalc.calculus.variables import Variable
from matcalc.calculus.vectorise import vectorised
from matcalc.simplify.algebra import Rewrite
from matcalc.simplify.normal import OPAQUE
from matcalc.simplify.shorten import Simplifier
from matcalc.steps import LineKind
from matcalc.terms import build
from matcalc.terms.core import Term
from matcalc.terms.properties import is_positive
from matcalc.terms.replace import rebuild
from matcalc.terms.walk import bare

Step = Callable[[Term], Rewrite | None]
_ROUNDS = 12


def _once(term: Term, step: Step, wanted: Callable[[Term], bool]) -> tuple[Term, list[Rewrite]]:
    """Apply a step to the outermost parts that it fits."""
    done: dict[Term, Term] = {}
    used: list[Rewrite] = []

    def visit(part: Term) -> Term:
        if not part.args or not wanted(part):
            return part
        if part not in done:
            if rewrite := step(part):
                used.append(rewrite)
                done[part] = rewrite.after
            else:
                done[part] = rebuild(part, [visit(arg) for arg in part.args])
        return done[part]

    return visit(term), used


def _from_book(simplifier: Simplifier, use: Use, term: Term) -> Rewrite | None:
    for rule in simplifier.book.candidates(use, term):
        if new := Matcher().rewrite(rule, term):
            return Rewrite(rule, term, new)
    return None


def _log_of_product(simplifier: Simplifier, term: Term) -> Rewrite | None:
    """Split off the factors that are positive; the log of the others exists only as a whole."""
    product = bare(term.arg)
    if term.op != "apply" or term.data != "log" or product.op not in ("mul", "hadamard"):
        return None
    positive = [part for part in product.args if is_positive(part)]
    others = [part for part in product.args if part not in positive]
    if not positive:
        return None
    logs = [build.apply("log", part) for part in positive + ([build.hadamard(*others)] if others else [])]
    whole = build.add(build.zeros(*term.shape), *logs)
    return Rewrite(simplifier.book.cite("log-of-product"), term, whole)


def _step(simplifier: Simplifier, term: Term) -> Rewrite | None:
    if term.op == "sum" and (term.has("entry") or term.has("row")) and (whole := vectorised(term)):
        return Rewrite(simplifier.book.cite("sum-as-product"), term, Simplifier(simplifier.book)(whole))
    return _from_book(simplifier, "prepare", term) or _log_of_product(simplifier, term)


def with_own_rules(term: Term, record: Record, kind: LineKind, by: Variable | None = None) -> Term:
    """After the user's own identities, each applied from left to right for as long as the term shrinks."""
    simplifier = record.simplifier
    if not simplifier.book.has("custom"):
        return term
    own = [rule for rule in simplifier.book.values() if rule.use == "custom"]

    def step(part: Term) -> Rewrite | None:
        for rule in own:
            new = Matcher().rewrite(rule, part)
            if new is None and part.size <= OPAQUE:
                normal = simplifier.normal
                new = normal.matcher.rewrite(rule, normal(part), normal(rule.left))
                new = new and simplifier.present(new) if new and normal(part).op == part.op else None
            if new:
                return Rewrite(rule, part, new)
        return None

    for count in range(_ROUNDS):
        new, used = _once(term, step, lambda _: True)
        if not used or (count and new.size >= term.size):
            break
        term = new
        record.write(kind, term, None, used, by=by)
    return term


def prepare(term: Term, record: Record, kind: LineKind = "function", by: Variable | None = None) -> Term:
    """Take logs apart, and write sums over entries with matrices, in the parts that change."""
    changing = frozenset(variable.symbol for variable in record.variables)
    simplifier = record.simplifier
    term = with_own_rules(term, record, kind, by)
    for _ in range(_ROUNDS):
        term, used = _once(
            term, lambda part: _step(simplifier, part), lambda p: not p.free.isdisjoint(changing)
        )
        if not used:
            break
        if not all(rewrite.rule.quiet for rewrite in used):
            record.write(kind, term, None, used, by=by)
    return term
