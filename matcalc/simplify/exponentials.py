"""Other ways to write the exponentials in a term, which may let them cancel or become a softmax."""

from collections.abc import Callable, Iterator

from matcalc.terms import build
from matcalc.terms.core import Term
from matcalc.terms.replace import substitute
from matcalc.terms.walk import subterms


def _is_exp(term: Term) -> bool:
    return term.op == "apply" and term.data == "exp"


def split_exponentials(term: Term) -> Term:
    """With exp(a + b) as exp(a).*exp(b)."""
    sums = [part for part in subterms(term) if _is_exp(part) and part.arg.op == "add"]
    changes = {part: build.hadamard(*(build.apply("exp", arg) for arg in part.arg.args)) for part in sums}
    return substitute(term, changes) if changes else term


def _with_softmax(term: Term) -> Term:
    """With exp(u) as sum(exp(u))*softmax(u), wherever that sum stands in the term."""
    totals = [
        part for part in subterms(term) if part.op == "total" and _is_exp(part.arg) and part.arg.is_column
    ]
    changes = {total: total for total in totals}
    changes |= {total.arg: build.mul(total, build.softmax(total.arg.arg)) for total in totals}
    return substitute(term, changes) if changes else term


def exponential_forms(term: Term, normal: Callable[[Term], Term]) -> Iterator[tuple[str, Term]]:
    """Normal forms, each with the rule that leads to it."""
    split = normal(split_exponentials(term))
    if split is not term:
        yield "exp-of-sum", split
    for form in dict.fromkeys((term, split)):
        if (recognised := _with_softmax(form)) is not form:
            yield "recognise-softmax", normal(recognised)
