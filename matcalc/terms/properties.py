"""What the declarations prove about a term. False always means "not proved"."""

from fractions import Fraction

from matcalc.terms import build
from matcalc.terms.core import ONE, Term
from matcalc.terms.functions import FUNCTIONS
from matcalc.terms.replace import rebuild
from matcalc.terms.walk import bare, cached, chain, factors, subterms

_ENTRYWISE = ("add", "hadamard", "pow", "apply", "polygamma")


def kind(term: Term) -> str | None:
    """The declared kind of a symbol, of a member, or of the differential of either."""
    if term.op == "d":
        declared = kind(bare(term.arg))
        if declared is None and term.arg.op == "named" and is_symmetric(term.arg):
            return "symmetric"
        return {"spd": "symmetric", "positive": "general", "orthogonal": "general"}.get(
            declared or "", declared
        )
    if term.op == "member":
        term = term.arg
    return str(term.data.kind) if term.op == "symbol" else None


def _sorted(term: Term, args: list[Term]) -> Term:
    if term.op in ("add", "hadamard", "mul"):
        args = sorted(args, key=lambda arg: arg.digest)
    return rebuild(term, args)


@cached
def upright(term: Term) -> Term:
    """One spelling for terms that differ only in order and in where their transposes stand."""
    if term.op == "transpose":
        return flipped(term.arg)
    if term.op in ("named", "d", "index") or not term.args:
        return term
    return _sorted(term, [upright(arg) for arg in term.args])


@cached
def flipped(term: Term) -> Term:
    """The upright spelling of the transpose."""
    if term.is_scalar or term.op in ("diag", "sym") or kind(term) in ("symmetric", "spd", "diagonal"):
        return upright(term)
    match term.op:
        case "transpose":
            return upright(term.arg)
        case "matmul":
            return build.mul(*map(flipped, reversed(term.args)))
        case "named" if is_symmetric(term.arg):
            return term
        case "commutation":
            return build.commutation(*reversed(term.args))
        case op if op in _ENTRYWISE or op in ("mul", "kron", "inv", "adj", "mpow", "sum"):
            return _sorted(term, [flipped(arg) for arg in term.args])
    return build.transpose(upright(term))


@cached
def is_symmetric(term: Term) -> bool:
    if term.is_scalar or not term.is_square:
        return term.is_scalar
    return is_diagonal(term) or upright(term) is flipped(term)


def _is_triangular(term: Term, own: str, other: str) -> bool:
    test = is_lower if own == "lower" else is_upper
    if term.is_scalar or kind(term) in (own, "diagonal"):
        return True
    if not term.is_square:
        return False
    match term.op:
        case "eye" | "zeros" | "diag":
            return True
        case "chol" | "tril" | "triu":
            return (term.op == "triu") == (own == "upper") or is_diagonal(term.arg)
        case "transpose":
            return (is_lower if other == "lower" else is_upper)(term.arg)
        case "hadamard":
            return any(map(test, term.args))
        case "add" | "mul" | "matmul" | "kron" | "inv" | "adj" | "mpow" | "sum" | "named":
            return all(map(test, term.args))
    return False


@cached
def is_lower(term: Term) -> bool:
    return _is_triangular(term, "lower", "upper")


@cached
def is_upper(term: Term) -> bool:
    return _is_triangular(term, "upper", "lower")


def is_diagonal(term: Term) -> bool:
    return is_lower(term) and is_upper(term)


@cached
def is_orthogonal(term: Term) -> bool:
    if term.op in ("transpose", "inv", "matmul", "kron", "named"):
        return all(map(is_orthogonal, term.args))
    return term.op in ("eye", "commutation") or kind(term) == "orthogonal"


def is_even(term: Term) -> bool:
    return term.op == "number" and term.data % 2 == 0


def is_small(term: Term) -> bool:
    """Every entry lies strictly between -1 and 1."""
    coefficient, scalars, matrix = factors(term)
    parts = (*scalars, matrix) if matrix else scalars
    if len(parts) != 1 or abs(coefficient) > 1:
        return False
    inner = bare(parts[0])
    if inner.op == "pow":
        return inner.args[1].op == "number" and inner.args[1].data > 0 and is_small(inner.arg)
    return inner.op == "apply" and FUNCTIONS[inner.data].small


@cached
def is_positive(term: Term) -> bool:
    """Every entry is above zero."""
    match term.op:
        case "number":
            return bool(term.data > 0)
        case "pi" | "ones" | "softmax":
            return True
        case "add" if (
            len(term.args) == 2 and (term.arg is ONE or term.arg.op == "ones") and is_small(term.args[1])
        ):
            return True
        case "total" if is_definite(term.arg):
            return True
        case "add":
            return all(map(is_nonnegative, term.args)) and any(map(is_positive, term.args))
        case "mul" | "hadamard" | "kron":
            return all(map(is_positive, term.args))
        case "matmul":
            return all(map(is_positive, term.args)) or (term.is_scalar and is_definite(term))
        case "apply":
            sign = FUNCTIONS[term.data].sign
            return sign == "positive" or ((sign == "same" or term.data == "abs") and is_positive(term.arg))
        case "tr" | "diagonal":
            if term.arg.op == "chol" or is_positive(term.arg) or is_definite(term.arg):
                return True
            links = chain(term.arg)
            return term.op == "tr" and len(links) == 2 and all(map(is_definite, links))
        case "det":
            return term.arg.op == "chol" or is_definite(term.arg)
        case "sum":
            return is_positive(term.arg) and is_positive(term.args[1].arg)
        case "pow" | "transpose" | "named" | "total" | "norm" | "norm1" | "vec" | "entry" | "row" | "sym":
            return is_positive(term.arg)
    return term.op != "d" and kind(term) in ("positive", "dimension")


@cached
def is_nonnegative(term: Term) -> bool:
    """No entry is below zero, wherever the term is defined."""
    if is_positive(term):
        return True
    match term.op:
        case "number":
            return bool(term.data >= 0)
        case "eye" | "zeros" | "unit" | "commutation" | "index" | "norm" | "norm1":
            return True
        case "add" | "mul" | "hadamard" | "kron":
            return all(map(is_nonnegative, term.args))
        case "matmul":
            return all(map(is_nonnegative, term.args)) or (term.is_scalar and is_semidefinite(term))
        case "pow":
            base, exponent = term.args
            return (
                is_nonnegative(base)
                or is_even(exponent)
                or (exponent.op == "number" and exponent.data % 1 != 0)
            )
        case "apply":
            sign = FUNCTIONS[term.data].sign
            return sign == "nonnegative" or (sign == "same" and is_nonnegative(term.arg))
        case "tr":
            return is_nonnegative(term.arg) or _has_nonnegative_trace(term.arg)
        case "diagonal":
            return is_nonnegative(term.arg) or is_semidefinite(term.arg)
        case "det":
            return is_semidefinite(term.arg)
        case "sum" | "transpose" | "named" | "total" | "vec" | "entry" | "row" | "diag" | "tril" | "triu":
            return is_nonnegative(term.arg)
    return False


def _has_nonnegative_trace(term: Term) -> bool:
    """Some rotation of it is semidefinite, or is a product of two semidefinite matrices."""
    links = chain(term)
    if is_semidefinite(term):
        return True
    for start in range(len(links) if len(links) <= 12 else 0):
        turned = links[start:] + links[:start]
        for cut in range(len(links)):
            if all(_is_congruence(part, strict=False) for part in (turned[:cut], turned[cut:]) if part):
                return True
    return False


def _is_congruence(links: tuple[Term, ...], strict: bool) -> bool:
    """Whether a chain is B'*M*B with M (semi)definite and, if strict, B of full column rank."""
    half = len(links) // 2
    outer = links[len(links) - half :]
    if any(flipped(a) is not upright(b) for a, b in zip(links, reversed(outer), strict=False)):
        return False
    if strict and not all(is_invertible(link) or (link.is_column and is_positive(link)) for link in outer):
        return False
    return len(links) % 2 == 0 or (is_definite if strict else is_semidefinite)(links[half])


def _is_definite(term: Term, strict: bool) -> bool:
    test = is_definite if strict else is_semidefinite
    entries = is_positive if strict else is_nonnegative
    if term.op == "matmul":
        return term.is_square and _is_congruence(term.args, strict)
    if term.is_scalar or not term.is_square:
        return term.is_scalar and entries(term)
    match term.op:
        case "eye":
            return True
        case "ones" | "zeros":
            return not strict
        case "diag":
            return entries(term.arg)
        case "add":
            return all(map(is_semidefinite, term.args)) and any(map(test, term.args))
        case "mul":
            return all(entries(arg) if arg.is_scalar else test(arg) for arg in term.args)
        case "kron" | "hadamard":  # the second is Schur's product theorem
            return all(map(test, term.args))
        case "inv":
            return is_semidefinite(term.arg)
        case "mpow":
            even = is_even(term.args[1]) and is_symmetric(term.arg)
            return test(term.arg) or (even and (not strict or is_invertible(term.arg)))
        case "sum":
            return test(term.arg) and (not strict or is_positive(term.args[1].arg))
        case "transpose" | "named" | "sym" | "adj":
            return test(term.arg)
    return term.op != "d" and kind(term) == "spd"


@cached
def is_definite(term: Term) -> bool:
    """Symmetric positive definite."""
    return _is_definite(term, strict=True)


@cached
def is_semidefinite(term: Term) -> bool:
    """Symmetric positive semidefinite."""
    return _is_definite(term, strict=False)


@cached
def is_nonzero(term: Term) -> bool:
    """No entry is zero, wherever the term is defined."""
    match term.op:
        case "number":
            return bool(term.data)
        case "mul" | "hadamard":
            return all(map(is_nonzero, term.args))
        case "pow" if term.args[1].op == "number" and term.args[1].data < 0:
            return True
        case "det":
            return is_invertible(term.arg)
        case "add" if all(factors(part)[0] < 0 for part in term.args):
            return is_positive(build.add(*map(build.neg, term.args)))
        case "pow" | "named" | "transpose":
            return is_nonzero(term.arg)
    return is_positive(term)


@cached
def is_invertible(term: Term) -> bool:
    if term.is_scalar or not term.is_square:
        return term.is_scalar and is_nonzero(term)
    match term.op:
        case "inv" | "chol":
            return True
        case "diag":
            return is_nonzero(term.arg)
        case "transpose" | "named" | "mpow" | "adj":
            return is_invertible(term.arg)
        case "mul" | "matmul" | "kron" if all(map(is_invertible, term.args)):
            return True
    return is_definite(term) or is_orthogonal(term)


def _linear_parts(term: Term, weight: Fraction, found: dict[Term, Fraction]) -> None:
    coefficient, scalars, _ = factors(term)
    rest, weight = build.mul(ONE, *scalars), weight * coefficient
    if rest.op == "add":
        for part in rest.args:
            _linear_parts(part, weight, found)
    elif rest.op == "index" and weight < 0:
        _linear_parts(build.sub(rest.arg, ONE), weight, found)
    else:
        found[rest] = found.get(rest, 0) + weight


def is_natural(term: Term) -> bool:
    """Whether an integer is never negative, given that a dimension is at least 1 and above its indices."""
    found: dict[Term, Fraction] = {}
    _linear_parts(term, Fraction(1), found)
    if not all(
        part is ONE or not weight or (weight > 0 and is_nonnegative(part)) for part, weight in found.items()
    ):
        return False
    return sum(weight for part, weight in found.items() if build.is_integer(part) and is_positive(part)) >= 0


def literal_extents(*terms: Term) -> dict[Term, int]:
    """The least value of each dimension at which literal subscripts such as x[2] are in range."""
    least: dict[Term, int] = {}
    for part in subterms(*terms):
        if part.op in ("member", "entry", "row", "unit"):
            places = part.args[:1] if part.op == "unit" else part.args[1:]
            extents = (
                part.arg.data.family
                if part.op == "member"
                else (part if part.op == "unit" else part.arg).shape
            )
            for place, extent in zip(places, extents, strict=False):
                if place.op == "number" and extent.op == "symbol":
                    least[extent] = max(least.get(extent, 1), int(place.data) + 1)
    return least
