"""A function of one flat vector, with its gradient and Hessian, as optimisers want it."""

from bisect import bisect_left
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from math import prod
from typing import Any, NamedTuple

import numpy as np

from matcalc.compiling.backends.numpy_helpers import check_structure, real_array
from matcalc.compiling.backends.portable_helpers import Array
from matcalc.compiling.plan import array_shape
from matcalc.compiling.program import extent
from matcalc.compiling.signature import refusal
from matcalc.compiling.specialise import Specialiser
from matcalc.errors import MatcalcError
from matcalc.terms.core import Term

_MIRRORED = ("symmetric", "spd")
_MOST = 10_000_000  # of a dimension that is found from the length of the vector


class _Slot(NamedTuple):
    """Where one variable lies in the vector: its entries by rows, or only those that its kind leaves free."""

    span: slice
    shape: tuple[int, ...]
    free: tuple[Array, Array] | None  # the rows and columns of those
    mirrored: bool

    def value(self, x: Array) -> Array:
        if self.free is None:
            return x[self.span].reshape(self.shape) if self.shape else x[self.span.start]
        whole, (rows, columns) = np.zeros(self.shape), self.free
        whole[..., rows, columns] = entries = x[self.span].reshape(*self.shape[:-2], -1)
        if self.mirrored:
            whole[..., columns, rows] = entries
        return whole

    def entries(self, whole: Array) -> Array:
        return np.ravel(whole if self.free is None else whole[..., self.free[0], self.free[1]])

    def slopes(self, gradient: Array) -> Array:
        """By the free entries, on the last axis. One off a symmetric matrix's diagonal moves two entries."""
        if self.free is None:
            return gradient.reshape(*gradient.shape[: gradient.ndim - len(self.shape)], -1)
        rows, columns = self.free
        found = gradient[..., rows, columns]
        if self.mirrored:
            found = found + gradient[..., columns, rows] * (rows != columns)
        return found.reshape(*gradient.shape[: gradient.ndim - len(self.shape)], -1)

    def unvec(self, a: Array) -> Array:
        """The last axis, which is in the order of vec, as the variable's own axes."""
        whole = a.reshape(*a.shape[:-1], *self.shape[::-1])
        return whole.swapaxes(-1, -2) if len(self.shape) == 2 else whole


def _length(symbol: Term, sizes: Mapping[Term, int]) -> int:
    shape = [extent(n, sizes) for n in array_shape(symbol)]
    if symbol.data.kind in ("general", "positive"):
        return prod(shape)
    return prod(shape[:-1]) if symbol.data.kind == "diagonal" else prod(shape[:-1]) * (shape[-1] + 1) // 2


def _slot(symbol: Term, sizes: Mapping[Term, int], start: int) -> _Slot:
    shape, kind = tuple(extent(n, sizes) for n in array_shape(symbol)), symbol.data.kind
    free: Any = None
    if kind == "diagonal":
        free = np.diag_indices(shape[-1])
    elif kind not in ("general", "positive"):
        free = np.triu_indices(shape[-1]) if kind == "upper" else np.tril_indices(shape[-1])
    return _Slot(slice(start, start + _length(symbol, sizes)), shape, free, kind in _MIRRORED)


class Objective:
    """Calling it with the flat vector gives the value and the gradient, as `minimize(f, x0, jac=True)` wants.

    Variables that are neither unknown nor bound follow the vector, as `minimize` passes its `args`.
    """

    def __init__(
        self,
        variables: Sequence[Term],
        first_order: Callable[[], Specialiser],
        second_order: Callable[[], Specialiser],
        together: bool,
    ) -> None:
        """The two compile [value, gradients] and [value, gradients, rows of the Hessian's lower blocks]."""
        self._variables, self._together = variables, together
        self._make_second = second_order
        self._first = self._second if together else first_order()
        free = self._first.free
        for symbol in variables:
            if symbol not in free:
                raise MatcalcError(f"{symbol.name} is an unknown, so it cannot be bound")
        self._others = [symbol for symbol in free if symbol not in variables]
        self._order = [[*variables, *self._others].index(symbol) for symbol in free]
        self._sizes = dict(self._first.known_sizes)  # and those of the values packed last
        self._slots: list[_Slot] = []
        self._latest: tuple[bytes, str, tuple[float, Array, Array]] | None = None

    @cached_property
    def _second(self) -> Specialiser:
        return self._make_second()

    def _arrange(self, sizes: Mapping[Term, int]) -> None:
        self._slots = []
        for symbol in self._variables:
            self._slots.append(_slot(symbol, sizes, self._slots[-1].span.stop if self._slots else 0))

    def _open_sizes(self) -> list[Term]:
        needed = {n: None for s in self._variables for size in array_shape(s) for n in size.free}
        return sorted((n for n in needed if n not in self._sizes), key=lambda n: n.name)

    @property
    def size(self) -> int:
        """The length of the vector."""
        if missing := self._open_sizes():
            names = ", ".join(n.name for n in missing)
            raise MatcalcError(f"the bound data do not give {names}: bind it, or start from pack(...)")
        return sum(_length(symbol, self._sizes) for symbol in self._variables)

    def _fit(self, length: int) -> None:
        """Find the slots for a vector of this length. It can settle one dimension."""
        sizes = dict(self._sizes)

        def total(n: int) -> int:
            sizes.update(dict.fromkeys(missing, n))
            return sum(_length(symbol, sizes) for symbol in self._variables)

        missing = self._open_sizes()
        wanted = total(bisect_left(range(_MOST), length, lo=1, key=total)) if len(missing) == 1 else self.size
        if wanted != length:
            names = ", ".join(symbol.name for symbol in self._variables)
            raise MatcalcError(f"the vector of {names} must have {wanted} entries, but it has {length}")
        self._arrange(sizes)

    def pack(self, *values: Any, **named: Any) -> Array:
        """The flat vector of the variables' values, given in the order of `wrt` or by name."""
        signature = self._first.signature
        given = dict(zip(self._variables, values, strict=False))
        given |= {signature.symbol_named(name): value for name, value in named.items()}
        if given.keys() != set(self._variables) or len(values) + len(named) != len(given):
            raise MatcalcError(
                f"pack takes one value for each of {', '.join(s.name for s in self._variables)}"
            )
        try:
            arrays = self._first.converted(given)
            self._sizes = self._first.sizes_with(arrays)
            for symbol, array in arrays.items():
                if (kind := symbol.data.kind) not in ("general", "positive"):
                    check_structure(array, symbol.name, "symmetric" if kind in _MIRRORED else kind, True)
        except ValueError as error:
            raise refusal(error) from None
        self._fit(self.size)
        return np.concatenate(
            [slot.entries(arrays[s]) for slot, s in zip(self._slots, self._variables, strict=True)]
        )

    def _values(self, x: Any) -> list[Array]:
        if type(x) is not np.ndarray or x.dtype != float or x.ndim != 1:
            try:
                x = real_array(np.atleast_1d(x), "the vector", 1, [1])
            except ValueError as error:
                raise refusal(error) from None
        if not self._slots or self._slots[-1].span.stop != len(x):
            self._fit(len(x))
        return [slot.value(x) for slot in self._slots]

    def unpack(self, x: Any) -> dict[str, Array]:
        """The variables' values by name."""
        return {
            s.name: np.array(value)[()] for s, value in zip(self._variables, self._values(x), strict=True)
        }

    def _run(self, compiled: Specialiser, x: Any, args: Sequence[Any]) -> Any:
        if len(args) != len(self._others):
            names = ", ".join(symbol.name for symbol in self._others) or "nothing"
            raise MatcalcError(
                f"after the vector, the objective takes {names}: bind them, or pass them as args"
            )
        values = [*self._values(x), *args]
        return compiled.function(*[values[place] for place in self._order])

    def _gradient(self, parts: Sequence[Array]) -> Array:
        slopes = [slot.slopes(np.asarray(part)) for slot, part in zip(self._slots, parts, strict=True)]
        return slopes[0] if len(slopes) == 1 else np.concatenate(slopes)

    def _shared(self, x: Any, args: Sequence[Any], asking: str) -> tuple[float, Array, Array]:
        """An optimiser asks for the gradient and the Hessian at a point in two calls, in either order."""
        latest, self._latest, key = self._latest, None, np.asarray(x).tobytes()
        if latest and not args and latest[0] == key and latest[1] != asking:
            return latest[2]
        found = self.with_hessian(x, *args)
        self._latest = (key, asking, found)
        return found

    def __call__(self, x: Any, *args: Any) -> tuple[float, Array]:
        if self._together:
            return self._shared(x, args, "gradient")[:2]
        value, gradients = self._run(self._first, x, args)
        return float(value), self._gradient(gradients)

    def with_hessian(self, x: Any, *args: Any) -> tuple[float, Array, Array]:
        """The value, the gradient and the Hessian, from one function that shares their work."""
        value, gradients, blocks = self._run(self._second, x, args)
        slots = self._slots
        hessian = np.empty((slots[-1].span.stop,) * 2)
        for down, row in zip(slots, blocks, strict=True):
            for across, block in zip(slots, row, strict=False):
                whole = np.asarray(block).reshape(prod(down.shape), -1)
                whole = down.slopes(down.unvec(across.slopes(across.unvec(whole)).T))
                hessian[across.span, down.span] = whole
                if across is not down:
                    hessian[down.span, across.span] = whole.T
        return float(value), self._gradient(gradients), hessian

    def hessian(self, x: Any, *args: Any) -> Array:
        """For `minimize(..., hess=f.hessian)`."""
        return self._shared(x, args, "Hessian")[2]
