"""The normal form of matrix products, their powers, and the scalars made from them."""

from collections.abc import Iterable, Sequence

from matcalc.simplifying.algebra import Algebra, awkwardness, leading_name
from matcalc.simplifying.products import entrywise, times
from matcalc.terms import build
from matcalc.terms.core import MINUS_ONE, ONE, TWO, ZERO, Term
from matcalc.terms.walk import base_and_exponent, chain, is_negated

Links = Sequence[Term]
_ALL_ROTATIONS = 10  # a longer trace looks for cancellation only where its ends meet


def upside(link: Term) -> Term:
    """A link without its transpose."""
    return link.arg if link.op == "transpose" else link


def base_and_power(algebra: Algebra, link: Term) -> tuple[Term, Term]:
    inner = upside(link)
    if inner.op not in ("inv", "mpow"):
        return link, ONE
    base = inner.arg if inner is link else algebra.link(algebra.flip(inner.arg))
    return base, inner.args[1] if inner.op == "mpow" else MINUS_ONE


def _cancel(algebra: Algebra, links: Links) -> Term | None:
    """The product after joining a power with a neighbour, or a run of neighbours, of the same base."""
    for place, link in enumerate(links):
        if not link.is_square:
            continue
        base, power = base_and_power(algebra, link)
        run, end = chain(base), place + 1
        if end < len(links) and (following := base_and_power(algebra, links[end]))[0] is base:
            start, end, more = place, end + 1, following[1]
        elif power is not ONE and len(run) > 1 and tuple(links[end : end + len(run)]) == run:
            start, end, more = place, end + len(run), ONE
        elif power is not ONE and len(run) > 1 and tuple(links[max(place - len(run), 0) : place]) == run:
            start, more = place - len(run), ONE
        else:
            continue
        joined = build.mpow(base, algebra.add((power, more), ZERO))
        name = "cancel-inverse" if is_negated(power) != is_negated(more) else "powers"
        algebra.cite(name, build.mul(*links[start:end]), joined)
        return build.mul(*links[:start], joined, *links[end:])
    return None


def _scale_entries(algebra: Algebra, links: Links) -> Term | None:
    """The product with diag(a)*v as a.*v, where there is such a part."""
    cut = next((k + 1 for k, link in enumerate(links) if link.is_column), 0)
    for place in range(cut - 2, -1, -1):
        if links[place].op == "diag":
            part = build.hadamard(links[place].arg, build.mul(*links[place + 1 : cut]))
            algebra.cite("diag-times-vector", build.mul(*links[place:cut]), part)
            return build.mul(*links[:place], part, *links[cut:])
    start = next((k for k, link in enumerate(links) if link.is_row), len(links))
    for place in range(start + 1, len(links)):
        if links[place].op == "diag":
            part = build.hadamard(links[place].arg, algebra.flip(algebra(build.mul(*links[start:place]))))
            return build.mul(*links[:start], build.transpose(part), *links[place + 1 :])
    return None


def _links(algebra: Algebra, matrix: Term) -> tuple[Term, ...]:
    """Its factors, with a matrix of ones as an outer product."""
    if matrix.op == "mul":
        return (*matrix.args[:-1], *_links(algebra, matrix.args[-1]))
    if matrix.op == "ones" and not matrix.is_column:
        return build.ones(matrix.rows), build.transpose(build.ones(matrix.columns))
    return chain(algebra.link(matrix))


def product(algebra: Algebra, parts: Iterable[Term]) -> Term:
    """Of matrices that conform."""
    raw = build.mul(*(link for part in parts for link in _links(algebra, part)))
    if raw.op != "matmul":
        return algebra(raw)
    links = raw.args
    if changed := _cancel(algebra, links):
        return algebra(changed)
    if better := algebra.by_book(raw):
        return better
    if any(link.is_row for link in links) and (
        raw.has("kron") or raw.has("commutation") or raw.has("softmax")
    ):
        mirrored = build.mul(*(algebra.link(algebra.flip(link)) for link in reversed(links)))
        if better := algebra.by_book(mirrored):
            return algebra.flip(better)
    if raw.has("diag") and (changed := _scale_entries(algebra, links)):
        return algebra(changed)
    if raw.is_scalar:
        return _bilinear(algebra, links)
    if len(links) == 2 and links[0].is_column and links[0].op == upside(links[1]).op == "ones":
        return build.ones(*raw.shape)
    return raw


def _mirror(algebra: Algebra, links: Links) -> tuple[Term, ...]:
    return tuple(build.transpose(link) if _is_group(link) else algebra.flip(link) for link in reversed(links))


def _is_group(link: Term) -> bool:
    """A link that turns over as a whole."""
    return upside(link).op in ("add", "ones") and not link.is_square


def _as_total(algebra: Algebra, left: Term, right: Term) -> Term:
    return algebra(build.total(build.hadamard(left, right)))


def _merges(left: Term, right: Term) -> bool:
    """Whether two factors of an inner product are better seen as one entry-wise product."""
    if "hadamard" in (upside(left).op, upside(right).op):
        return True
    return left is not right and base_and_exponent(left)[0] is base_and_exponent(right)[0]


def _bilinear(algebra: Algebra, links: Links) -> Term:
    """A chain from a row to a column."""
    first, last = upside(links[0]), links[-1]
    if last.op == "unit" and first.op != "unit":
        return algebra(build.entry(build.transpose(build.mul(*links[:-1])), last.arg))
    if first.op == "unit":
        return algebra(build.entry(build.mul(*links[1:]), first.arg))
    divided = last.op == "pow" and last.arg.op == "matmul" and last.arg.args == _mirror(algebra, links[:-1])
    if last.op == "hadamard" or divided or (len(links) == 2 and _merges(first, last)):
        return _as_total(algebra, build.transpose(build.mul(*links[:-1])), last)
    if first.op == "hadamard" or (first.op == "pow" and first.arg.args == tuple(links[1:])):
        return _as_total(algebra, first, build.mul(*links[1:]))
    if len(links) == 2 and "ones" in (first.op, last.op):
        return algebra(build.total(last if first.op == "ones" else first))
    if len(links) == 3 and first.op == last.op == "ones":
        return algebra(build.total(links[1]))
    return _least(algebra, [tuple(links), _mirror(algebra, links)])


def _least(algebra: Algebra, spellings: list[tuple[Term, ...]]) -> Term:
    def rank(links: tuple[Term, ...]) -> tuple[int, list[tuple[str, int]]]:
        turned = sum(link.op == "transpose" for link in links)
        return turned, [(leading_name(link), link.digest) for link in links]

    best = min(spellings, key=rank)
    return build.mul(*best)


def power(algebra: Algebra, base: Term, exponent: Term) -> Term:
    """Of a square matrix, to an integer."""
    raw = build.mpow(base, exponent)
    if raw.op not in ("inv", "mpow") or raw is base:
        return raw
    outside, matrix = build.split(algebra.link(base))
    assert matrix is not None
    if outside:
        factor = algebra(build.power(build.mul(*outside), exponent))
        return times(algebra, [factor], algebra(build.mpow(matrix, exponent)))
    if matrix.op == "transpose":
        return algebra.flip(algebra(build.mpow(matrix.arg, exponent)))
    if matrix.op in ("inv", "mpow"):
        inner, own = base_and_power(algebra, matrix)
        return algebra(build.mpow(inner, algebra(build.mul(own, exponent))))
    if matrix.op == "diag":
        return algebra(build.diag(build.power(matrix.arg, exponent)))
    if matrix.op == "matmul":
        if exponent is MINUS_ONE and (split := _split_inverse(matrix.args)):
            return algebra(algebra.cite("inverse-of-product", raw, split))
        other = algebra.flip(matrix)
        if other.op == "matmul" and awkwardness(other) < awkwardness(matrix):
            return algebra.flip(algebra(build.mpow(other, exponent)))
    return algebra.finish(raw)


def _split_inverse(links: Links) -> Term | None:
    """The inverse of a product, with the square factors at its ends taken out."""
    if links[0].is_square:
        return build.mul(build.inv(build.mul(*links[1:])), build.inv(links[0]))
    if links[-1].is_square:
        return build.mul(build.inv(links[-1]), build.inv(build.mul(*links[:-1])))
    return None


def trace(algebra: Algebra, matrix: Term) -> Term:
    """Of a matrix with no scalar factor that is neither a sum nor a transpose."""
    raw = build.tr(matrix)
    if better := algebra.by_book(raw):
        return better
    if matrix.op != "matmul":
        return raw
    links = matrix.args
    turns = [links[k:] + links[:k] for k in range(len(links))]
    for turned in turns:
        if turned[0].is_row:
            return algebra(algebra.cite("cyclic-trace", raw, build.mul(*turned)))
    for turned in turns[1:] if len(links) <= _ALL_ROTATIONS else turns[1:2]:
        if changed := _cancel(algebra, turned) or algebra.by_book(build.mul(*turned)):
            return algebra(algebra.cite("cyclic-trace", raw, build.tr(changed)))
    for turned in turns:
        paired = len(links) == 2 and turned[0].op == "transpose" and _merges(turned[0].arg, turned[1])
        if paired or upside(turned[-1]).op == "hadamard":
            return _as_total(algebra, build.transpose(build.mul(*turned[:-1])), turned[-1])
    mirror = chain(algebra.flip(matrix))
    if mirror[0].op != "mul":
        turns += [mirror[k:] + mirror[:k] for k in range(len(mirror))]
    return algebra.finish(build.tr(_least(algebra, turns)))


def total(algebra: Algebra, matrix: Term) -> Term:
    """The sum of the entries of a matrix with no scalar factor that is not a transpose."""
    raw = build.total(matrix)
    if matrix.op == "matmul":
        return algebra(build.mul(build.ones(ONE, matrix.rows), matrix, build.ones(matrix.columns)))
    if matrix.op == "pow" and matrix.args[1] is TWO:
        return algebra(build.inner(matrix.arg, matrix.arg))
    if matrix.op == "hadamard":
        for place, part in enumerate(matrix.args):
            if part.op == "unit":
                rest = matrix.args[:place] + matrix.args[place + 1 :]
                return algebra(build.mul(*(build.entry(other, part.arg) for other in rest)))
        if len(matrix.args) == 2:
            return algebra(algebra.cite("entrywise-inner-product", raw, build.inner(*matrix.args)))
    return algebra.finish(raw)


def hadamard(algebra: Algebra, parts: Iterable[Term], like: Term) -> Term:
    return entrywise(algebra, [(part, ONE) for part in parts], like)
