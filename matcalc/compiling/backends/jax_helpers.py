"""Helpers for generated JAX code. Stand-alone source holds a copy of each that it calls."""

from typing import Any

import jax
import jax.numpy as jnp

from matcalc.compiling.backends.portable_helpers import Array


def precision(*values: Any) -> Any:
    """The widest floating dtype among the arguments, or else the default."""
    found = [
        value for value in values if hasattr(value, "dtype") and jnp.issubdtype(value.dtype, jnp.floating)
    ]
    own = [value for value in found if isinstance(value, jax.Array)] or [
        value for value in found if value.ndim
    ]
    return jnp.result_type(*own, float)


def real_tensor(value: Any, name: str, dtype: Any) -> Array:
    try:
        array = jnp.asarray(value)
    except (TypeError, ValueError):
        raise ValueError(f"{name} must be a rectangular array of real numbers") from None
    if jnp.iscomplexobj(array):
        raise ValueError(f"{name} must hold real numbers, not {array.dtype}")
    return array.astype(dtype)
