"""Points at which an optimum's assumptions hold."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import islice, product

import numpy as np

from matcalc.numeric.evaluate import Array, Point
from matcalc.numeric.probe import symbol_of
from matcalc.numeric.sample import is_regular, random_point
from matcalc.steps import Assumption, Working
from matcalc.terms.core import Term
from matcalc.terms.walk import free_indices, subterms, symbols

Values = Callable[[Point], Mapping[str, Array]]
_TRIES = 240
_SPREADS = (0,) + (1.5,) * 12 + (5,) * 7  # of the log of each scale, as the tries go on
_LARGEST = 64  # a literal size above this is too costly to draw data for
_WITNESSES = 3
_SINGULAR = 1e-9


def each_index(indices: Sequence[Term], point: Point) -> Iterator[Point]:
    """The point at every value of these indices."""
    for values in product(*(range(point.size(index.arg)) for index in indices)):
        yield point.with_values(dict(zip(indices, values, strict=True)))


def own_indices(variable: Term) -> list[Term]:
    return [part for part in subterms(variable) if part.op == "index"]


def stacked(term: Term, variable: Term, point: Point) -> Array:
    """The values of a result, with an axis in front for each index of its variable."""
    indices = own_indices(variable)
    values = [member.value(term) for member in each_index(indices, point)]
    return np.reshape(values, (*(point.size(index.arg) for index in indices), *values[0].shape))


def at_optimum(working: Working, point: Point, values: Values | None = None) -> Point:
    """The point with the unknowns and the multipliers at their optimal values."""
    given = values(point) if values else None
    solved = [
        (working.wrt[key], result, given[key] if given else None) for key, result in working.results.items()
    ]
    for variable, formula, value in solved + [
        (m, formula, None) for m, formula in working.multipliers.items()
    ]:
        if variable.op != "inv":
            symbol = symbol_of(variable)
            array = stacked(formula, variable, point) if value is None else value
            shape = [point.size(n) for n in symbol.data.family + symbol.shape]
            point = point.with_values({symbol: np.reshape(array, shape)})
    return point


def _holds_at(need: Assumption, point: Point) -> bool:
    a = point.value(need.term)
    if not np.isfinite(a).all():
        return False
    match need.claim:
        case "invertible" | "full column rank":
            values = np.linalg.svd(a, compute_uv=False)
            return len(values) == a.shape[1] and bool(values[-1] > _SINGULAR * max(values[0], 1))
        case "positive definite":
            return bool(np.linalg.eigvalsh(a)[0] > _SINGULAR)
        case "nonzero":
            return bool(np.abs(a).min() > _SINGULAR)
        case "positive":
            return bool(a.min() > _SINGULAR)
    return bool(np.abs(a).max() < 1)


def holds(need: Assumption, point: Point) -> bool:
    try:
        return all(_holds_at(need, where) for where in each_index(free_indices(need.term), point))
    except np.linalg.LinAlgError:
        return False


def literal_sizes(working: Working) -> list[int]:
    found = symbols(working.problem.term, *working.constraints)
    sizes = [size for symbol in found for size in symbol.shape + symbol.data.family]
    return [int(size.data) for size in sizes if size.op == "number" and size.data > 1]


def _candidates(working: Working) -> Iterator[Point]:
    """Random data at mixed sizes and scales, with more samples than dimensions in every other try."""
    terms = [working.problem.term, *working.constraints, *working.wrt.values()]
    own, found = symbols(*working.wrt.values()), symbols(*terms)
    dimensions = [symbol for symbol in found if symbol.data.kind == "dimension"]
    data = [symbol for symbol in found if symbol.data.kind not in ("dimension", "orthogonal")]
    rng = np.random.default_rng(0)
    above = max(literal_sizes(working), default=0)
    for count in range(_TRIES):
        ranges = {n: (2, 8) if count % 2 else (2, 5) if n in own else (7, 10) for n in dimensions}
        sizes = {n: int(rng.integers(*bounds)) + above * int(rng.integers(2)) for n, bounds in ranges.items()}
        point = random_point(terms, rng, sizes, tame=count % 3 == 2)
        scales = np.exp(rng.normal(size=len(data)) * _SPREADS[count * len(_SPREADS) // _TRIES])
        yield point.with_values({s: scale * point.values[s] for s, scale in zip(data, scales, strict=True)})


def _tried(working: Working) -> Iterator[tuple[Point, Point | None, list[bool]]]:
    """Each candidate, its optimum if the formulas are defined there, and which assumptions hold."""
    for point in _candidates(working):
        with np.errstate(all="ignore"):
            try:
                best = at_optimum(working, point)
            except np.linalg.LinAlgError:
                best = None
            met = [holds(need, best or point) for need in working.assumptions]
        yield point, best, met


def witnesses(working: Working) -> Iterator[tuple[Point, Point]]:
    """Random points that meet every assumption, each with the point that is optimal for its data."""
    return ((point, best) for point, best, met in _tried(working) if best and all(met))


def unmet(working: Working) -> Assumption | None:
    """The assumption that is met least often, if no data tried meet them all."""
    if not working.assumptions or next(witnesses(working), None):
        return None
    counts = np.sum([met for _, _, met in islice(_tried(working), 20)], axis=0)
    return working.assumptions[int(np.argmin(counts))]


def is_stationary(working: Working, gradients: Sequence[Term]) -> bool:
    """Whether some data meet the assumptions, and the gradients vanish at the optimum for those data.

    This guards a result that is already derived, so it is skipped where the data would be too large.
    """
    if max(literal_sizes(working), default=0) > _LARGEST:
        return True
    found = [best for _, best in islice(witnesses(working), _WITNESSES)]
    with np.errstate(all="ignore"):
        return bool(found) and all(_vanishes(gradient, best) for best in found for gradient in gradients)


def _vanishes(gradient: Term, point: Point) -> bool:
    for where in each_index(free_indices(gradient), point):
        if not is_regular(where, [gradient], np.inf):
            return False
        parts = [
            part
            for part in subterms(gradient)
            if part.free <= where.values.keys() and not (part.op == "symbol" and part.data.family)
        ]
        scale = max(np.abs(where.value(part)).max() for part in parts)
        if np.abs(where.value(gradient)).max() > 1e-6 * (1 + scale) ** 2:
            return False
    return True
