"""Helpers for generated NumPy code. Stand-alone source holds a copy of each that it calls."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from matcalc.compiling.backends.portable_helpers import Array, singular_adjugate, with_rank


def real_array(value: Any, name: str, rank: int, unit_axes: Sequence[int] = ()) -> Array:
    """The argument as an array of floats. It may also have axes of length 1 at `unit_axes`."""
    try:
        array = np.asarray(value)
        array = np.array(array.tolist()) if array.dtype.kind == "O" else array
        if array.dtype.kind == "O":
            array = np.array([float(entry) for entry in array.flat]).reshape(array.shape)
    except (TypeError, ValueError):
        raise ValueError(f"{name} must be a dense, rectangular array of real numbers") from None
    if array.dtype.kind not in "biuf" or np.ma.is_masked(value):
        found = "masked entries" if array.dtype.kind in "biuf" else array.dtype.name
        raise ValueError(f"{name} must hold real numbers, not {found}")
    return with_rank(array, name, rank, unit_axes).astype(float, copy=False)


def check_structure(a: Array, name: str, kind: str, full: bool) -> None:
    """Unless `full`, only the first row and column are looked at."""
    above, below = (a, a.swapaxes(-1, -2)) if full else (a[0], a[:, 0])
    if kind == "symmetric":
        if (above == below).all():
            return
        off = above - below
    else:
        sides = {"lower": [above], "upper": [below], "diagonal": [above, below]}[kind]
        off = np.array([np.triu(side, 1) if full else side[1:] for side in sides])
    if off.any() and np.abs(off).max() > 1e-6 * np.abs(a).max():
        what = kind if kind in ("symmetric", "diagonal") else f"{kind} triangular"
        raise ValueError(f"{name} must be {what}, as it was declared")


def check_orthogonal(a: Array, name: str) -> None:
    """An orthogonal matrix keeps the length of a probe, and its transpose brings the probe back."""
    probe = np.cos(np.arange(a.shape[-1]))
    back = np.einsum("...ij,...i->...j", a, np.einsum("...ij,j->...i", a, probe))
    if np.abs(back - probe).max() > 1e-4:
        raise ValueError(f"{name} must be orthogonal, as it was declared")


def check_sign(a: Array, name: str) -> None:
    if (a.flat[a.argmin()] if a.ndim else a) < 0:
        raise ValueError(f"{name} was declared positive, but it holds {a.min():g}")


def check_entries(a: Array, claim: str, assumption: str) -> None:
    holds = a > 0 if claim == "positive" else abs(a) > 0 if claim == "nonzero" else abs(a) < 1
    if not np.all(holds):
        raise ValueError(f"the formula assumes that {assumption}, which does not hold for these data")


def check_rank(root: Array, magnitudes: Array, assumption: str) -> None:
    """Columns count as dependent once rounding would take all but a few digits of the solution."""
    if not np.isfinite(root).all():
        raise ValueError(f"the formula assumes that {assumption}, but the data are not all finite")
    scaled = root / np.where(magnitudes > 0, magnitudes, 1)[..., None, :]
    if np.linalg.svd(scaled, compute_uv=False).min() < 1e-11:
        raise ValueError(
            f"the formula assumes that {assumption}, which does not hold for these data: "
            "some columns are collinear, or there are too few samples"
        )


def check_regular(a: Array, definite: bool, assumption: str) -> None:
    """Rows and columns are scaled first, so that their units do not matter."""
    if not np.isfinite(a).all():
        raise ValueError(f"the formula assumes that {assumption}, but the data are not all finite")
    for _ in range(4):
        rows, columns = (np.sqrt(np.abs(a).max(axis, keepdims=True)) for axis in (-1, -2))
        a = a / np.where(rows > 0, rows, 1) / np.where(columns > 0, columns, 1)
    values = np.linalg.eigvalsh(a + a.swapaxes(-1, -2)) if definite else np.linalg.svd(a, compute_uv=False)
    if np.any(values.min(-1) <= 1e-15 * np.sqrt(a.shape[-1]) * np.abs(values).max(-1)):
        raise ValueError(f"the formula assumes that {assumption}, which does not hold for these data")


def cholesky(a: Array, name: str) -> Array:
    try:
        return np.linalg.cholesky(a)
    except np.linalg.LinAlgError:
        raise ValueError(f"{name} is not positive definite") from None


def solve(a: Array, b: Array, name: str) -> Array:
    try:
        return np.linalg.solve(a, b)
    except np.linalg.LinAlgError:
        raise ValueError(f"{name} is singular") from None


def inverse(a: Array, name: str) -> Array:
    try:
        return np.linalg.inv(a)
    except np.linalg.LinAlgError:
        raise ValueError(f"{name} is singular") from None


def adjugate(a: Array) -> Array:
    """det(a)*inv(a) is accurate however small the pivots are, unless one is zero or underflows."""
    det = np.linalg.det(a)
    if np.any(abs(det) < 1e-250):
        return singular_adjugate(np, a, np.eye(a.shape[-1]))
    return np.asarray(det)[..., None, None] * np.linalg.inv(a)


def softmax(z: Array, axis: int) -> Array:
    shares = np.exp(z - z.max(axis, keepdims=True))
    shares /= shares.sum(axis, keepdims=True)
    return shares


def logsumexp(z: Array, axis: int) -> Array:
    top = z.max(axis, keepdims=True)
    top[np.isinf(top)] = 0
    return np.log(np.exp(z - top).sum(axis)) + top.squeeze(axis)


def add_on_diagonals(out: Array, shape: Sequence[int], diagonals: str, values: Array) -> Array:
    """Add to the entries that einsum picks from `out` when it is seen with this shape."""
    split = out.reshape(shape)
    np.einsum(diagonals, split)[...] += values
    return split.reshape(out.shape)


def joined(parts: Iterable[Sequence[Array]], joins: Sequence[Any] = ()) -> list[Array]:
    """Each part has a value for each output. They are added, or combined by the output's join.

    A join that is a number is an axis, along which the values are put end to end.
    """
    totals: list[Array] = []
    for part in parts:
        joins = joins or [np.add] * len(part)
        if not totals:
            totals = [value if callable(join) else [value] for join, value in zip(joins, part, strict=True)]
            continue
        for place, (join, value) in enumerate(zip(joins, part, strict=True)):
            if callable(join):
                totals[place] = join(totals[place], value)
            else:
                totals[place].append(value)
    return [x if callable(join) else np.concatenate(x, join) for join, x in zip(joins, totals, strict=True)]


def over_blocks(part: Callable[..., Any], rows: int, *data: Array, joins: Sequence[Any] = ()) -> list[Array]:
    """What `part` gives, taken over blocks of rows so that memory does not grow with the data."""
    starts = range(0, len(data[0]), rows)
    return joined((part(*[array[start : start + rows] for array in data]) for start in starts), joins)


def over_chunks(part: Callable[..., Any], rows: int, *data: Array, joins: Sequence[Any] = ()) -> list[Array]:
    """As over_blocks, where some of the data are Dask arrays: each chunk is summed where it lies."""
    import dask.array

    leader = next((array for array in data if dask.is_dask_collection(array)), None)
    if leader is None:
        return over_blocks(part, rows, *data, joins=joins)
    lengths = tuple(n for n in leader.chunks[0] if n)
    chunked = [dask.array.asarray(array).rechunk((lengths, *array.shape[1:])) for array in data]
    task = dask.delayed(lambda *chunks: over_blocks(part, rows, *chunks, joins=joins), pure=False)
    join = dask.delayed(lambda *parts: joined(parts, joins), pure=False)
    sums = [task(*chunks) for chunks in zip(*(array.to_delayed().ravel() for array in chunked), strict=True)]
    while len(sums) > 1:
        sums = [join(*sums[start : start + 8]) for start in range(0, len(sums), 8)]
    return list(sums[0].compute())
