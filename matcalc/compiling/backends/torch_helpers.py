"""Helpers for generated PyTorch code. Stand-alone source holds a copy of each that it calls."""

from typing import Any

import numpy as np
import torch

from matcalc.compiling.backends.portable_helpers import Array


def precision(*values: Any) -> dict[str, Any]:
    """The widest floating dtype among the arguments, or else the default; and their device."""
    tensors = [value for value in values if isinstance(value, torch.Tensor)]
    tensors.sort(key=lambda tensor: (tensor.ndim == 0, tensor.device.type == "cpu"))
    dtypes = [tensor.dtype for tensor in tensors if tensor.is_floating_point()]
    if not dtypes and any(getattr(value, "dtype", None) == np.float64 for value in values):
        dtypes = [torch.float64]
    dtype = dtypes[0] if dtypes else torch.get_default_dtype()
    for other in dtypes:
        dtype = torch.promote_types(dtype, other)
    return {"dtype": dtype, "device": tensors[0].device if tensors else torch.device("cpu")}


def real_tensor(value: Any, name: str, like: dict[str, Any]) -> Array:
    try:
        tensor = value if isinstance(value, torch.Tensor) else torch.tensor(np.array(value))
    except (TypeError, ValueError):
        raise ValueError(f"{name} must be a rectangular array of real numbers") from None
    if tensor.is_complex():
        raise ValueError(f"{name} must hold real numbers, not {tensor.dtype}")
    return tensor.to(**like)
