"""Helpers for generated code that work on any array library `xp`, and never look at a value.

Stand-alone source holds a copy of each helper that it calls, so helpers use nothing from matcalc.
"""

from collections.abc import Sequence
from typing import Any

Array = Any


def with_rank(array: Array, name: str, rank: int, unit_axes: Sequence[int] = ()) -> Array:
    shape = tuple(array.shape)
    if rank < len(shape) <= rank + len(unit_axes):
        array = array[tuple(0 if k in unit_axes and n == 1 else slice(None) for k, n in enumerate(shape))]
    if array.ndim != rank or 0 in shape:
        wanted = f"a {rank}-D array that is not empty" if rank else "a scalar"
        raise ValueError(f"{name} must be {wanted}, but it has shape {shape}")
    return array


def misfit(array: Array, name: str, shape: Sequence[int], why: str) -> ValueError:
    return ValueError(f"{name} must have shape {shape} ({why}), but it has shape {tuple(array.shape)}")


def whole_number(value: Any, name: str) -> int:
    try:
        if value >= 1 and value == int(value):
            return int(value)
    except (TypeError, ValueError, OverflowError):
        pass
    raise ValueError(f"the dimension {name} must be a positive whole number, not {value!r}")


def log_determinant(xp: Any, a: Array) -> Array:
    """log(det(a)) without overflow; not a number if the determinant is negative."""
    sign, value = xp.linalg.slogdet(a)
    return value + xp.log(sign)


def triangular_root(xp: Any, rows: Array, axes: int) -> Array:
    """The upper triangular R with R'R = B'B, where `axes` axes before the last hold the rows of B."""
    rows = rows.reshape((*rows.shape[: rows.ndim - 1 - axes], -1, rows.shape[-1]))
    while rows.shape[-2] < rows.shape[-1]:
        rows = xp.concatenate([rows, 0 * rows], -2)
    r = xp.linalg.qr(rows)[1] if xp.__name__ == "torch" else xp.linalg.qr(rows, mode="r")
    return xp.where(r.diagonal(0, -2, -1)[..., None] < 0, -r, r)


def joined_roots(xp: Any, first: Array, second: Array) -> Array:
    """The triangular root of the sum of two Gram matrices, from theirs."""
    return triangular_root(xp, xp.concatenate([first, second], -2), 1)


def singular_adjugate(xp: Any, a: Array, eye: Array) -> Array:
    """The adjugate from the singular values, with no division."""
    u, s, vt = xp.linalg.svd(a)
    others = xp.where(eye > 0, eye, s[..., None, :]).prod(-1)
    turned = (u * others[..., None, :]) @ vt
    return xp.linalg.det(u @ vt)[..., None, None] * turned.swapaxes(-1, -2)


def traced_adjugate(xp: Any, a: Array, eye: Array) -> Array:
    """Each formula gets a harmless matrix where the other is used, so that derivatives stay finite."""
    s = xp.linalg.svdvals(a)
    regular = (s[..., -1] > 1e-3 * s[..., 0])[..., None, None]
    safe = xp.where(regular, a, eye)
    by_inverse = xp.linalg.det(safe)[..., None, None] * xp.linalg.inv(safe)
    distinct = eye * eye.sum(0).cumsum(0)
    return xp.where(regular, by_inverse, singular_adjugate(xp, xp.where(regular, distinct, a), eye))


def signed_pivots(xp: Any, lu: Array, swaps: Array, first: int) -> Array:
    """Numbers whose product is the determinant. Rows are counted from `first`."""
    rows = xp.ones_like(swaps).cumsum(0) + (first - 1)
    return xp.where(swaps == rows, lu.diagonal(), -lu.diagonal())


def log_product(xp: Any, factors: Array) -> Array:
    return xp.log(abs(factors)).sum() + xp.log(xp.sign(factors).prod())
