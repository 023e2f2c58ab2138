"""When a sum inside a product may be multiplied out without losing digits, and into which summands."""

from collections.abc import Sequence
from fractions import Fraction

from matcalc.compiling.rewriting.links import backwards, core, links, sealed, summed, terms_of, turned
from matcalc.terms import build
from matcalc.terms.core import MINUS_ONE, Term, number
from matcalc.terms.walk import free_indices, is_negated

_STRUCTURE = ("eye", "diag", "commutation", "kron")
_DAMPING, _TINY = Fraction(1, 10**11), Fraction(1, 10**200)


def _is_exact(part: Term) -> bool:
    """Whether it is given data, which no rounding has touched."""
    scalars, chain = links(part)
    given = chain + [scalar for scalar in scalars if scalar is not MINUS_ONE]
    return len(given) == 1 and core(given[0]).op in ("symbol", "member", "row", "entry")


def _is_repeated(part: Term, whole: Term) -> bool:
    """Whether it is the same for every row, column or member, as a mean is."""
    chain = links(part)[1]
    ends = chain[:1] + chain[-1:]
    return free_indices(part) != free_indices(whole) or any(core(link).op == "ones" for link in ends)


def _is_structured(parts: Sequence[Term]) -> bool:
    return any(core(link).op in _STRUCTURE for part in parts for link in links(part)[1][:1])


def _is_exact_difference(term: Term) -> bool:
    varying = [part for part in term.args if not _is_repeated(part, term)]
    mixed = len(varying) < len(term.args) or len(set(map(is_negated, term.args))) > 1
    return bool(varying) and mixed and all(map(_is_exact, varying))


def safe_summands(term: Term, times: int) -> list[Term] | None:
    """The summands of a sum that stands `times` times in a product; None if it must stay whole.

    A difference of given data is exact, and stays. One that holds a product is rounded at the size of that
    product anyway, so it loses nothing by being multiplied out once; its square would.
    """
    parts = terms_of(term, _is_exact_difference)
    return parts if len(parts) > 1 and (times == 1 or _is_structured(parts)) else None


def recentred(term: Term, bound: frozenset[Term]) -> list[Term] | None:
    """Data less a model, as summands that are small near a good fit and part the data from the parameters.

    x[i] - mu is (x[i] - mean) + (mean - mu), and y - X*w is (y - X*w0) + X*(w0 - w) with w0 a least-squares
    fit. This holds for any w0, so the fit need not be accurate. Multiplied out, it gives centred moments.
    """

    def is_bound(part: Term) -> bool:
        return all(s in bound or s.op == "index" or s.data.kind == "dimension" for s in part.free)

    parts = terms_of(term)
    data = [part for part in parts if is_bound(part)]
    if not any(part.free & bound for part in data):
        return None
    rest, models = sealed(*data), []
    for part in parts:
        if not is_bound(part):
            scalars, chain = links(part)
            if not chain or (term.is_scalar and len(chain) < 2):
                chain = scalars if term.is_scalar else chain
                scalars = []
            flipped = bool(chain) and not is_bound(chain[0]) and is_bound(chain[-1])
            chain = backwards(chain) if flipped else chain
            count = next((place for place, link in enumerate(chain) if not is_bound(link)), len(chain))
            design = build.mul(*filter(is_bound, scalars), *chain[:count]) if count else None
            others = [scalar for scalar in scalars if not (count and is_bound(scalar))]
            models.append((design, build.mul(*others, *chain[count:]), flipped))
    result = []
    # A constant goes first: then a large mean does not blur the fits after it.
    for design, parameter, flipped in sorted(
        models, key=lambda model: bool(model[0] and model[0].free & bound)
    ):
        turn = turned if flipped else lambda part: part
        over = [index for index in free_indices(rest) if index not in parameter.free]
        if design is None:
            if not over:
                return None
            fit = build.divide(summed(rest, over), build.mul(*(index.arg for index in over)))
            design = build.eye(rest.rows)
        elif design.rows is design.columns and not over:
            return None
        else:
            if parameter.is_scalar and not design.is_column:
                return None
            gram = summed(build.mul(turned(design), design), over)
            ridge = build.add(build.scale(_DAMPING, build.tr(gram)), number(_TINY))
            damped = build.add(gram, build.mul(ridge, build.eye(gram.rows)))
            fit = build.mul(build.inv(damped), summed(build.mul(turned(design), turn(rest)), over))
        fit = sealed(fit)
        rest = sealed(rest, build.neg(turn(build.mul(design, fit))))
        result.append(turn(build.mul(design, sealed(fit, parameter))))
    return [rest, *result]
