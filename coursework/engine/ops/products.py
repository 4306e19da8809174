"""Matrix products."""

import math

from coursework.engine.autograd import track
from coursework.engine.dtypes import FLOAT32
from coursework.engine.ops.creation import as_float, device_of
from coursework.engine.ops.launch import broadcast_shape, empty, unbroadcast
from coursework.engine.tensor import Tensor, TensorLike
from coursework.errors import DimensionMismatch


def _launch(op: str, a: Tensor, b: Tensor) -> Tensor:
    left, right = a._view, b._view
    batch = broadcast_shape("matmul, on its batch axes,", left.shape[:-2], right.shape[:-2])
    out = empty((*batch, left.shape[-2], right.shape[-1]), FLOAT32, a._device)
    a._device._gate.launch(op, "matmul", [out._view], [left, right])
    return out


def _transposed(x: Tensor) -> Tensor:
    return Tensor(x._view.swapped(), x._device)


def _matrix_product(a: Tensor, b: Tensor) -> Tensor:
    """For y = a @ b, the gradients are g @ b.T and a.T @ g."""
    for_a, for_b = a.requires_grad, b.requires_grad

    def share(left: Tensor, right: Tensor, of: Tensor) -> Tensor:
        return unbroadcast("matmul backward", _launch("matmul backward", left, right), of.shape)

    def rule(g: Tensor) -> list[Tensor | None]:
        return [
            share(g, _transposed(b), of=a) if for_a else None,
            share(_transposed(a), g, of=b) if for_b else None,
        ]

    reads = [value for value, needed in ((b, for_a), (a, for_b)) if needed]
    return track("matmul", _launch("matmul", a, b), [a, b], rule, reads)


def matmul(left: TensorLike, right: TensorLike) -> Tensor:
    """NumPy's `@`, in float32: vectors are allowed, and leading axes broadcast."""
    device = device_of(left, right)
    a, b = as_float(left, device), as_float(right, device)
    if not a.ndim or not b.ndim or a.shape[-1] != b.shape[-2 if b.ndim > 1 else 0]:
        raise DimensionMismatch(
            f"cannot multiply {a.shape} @ {b.shape}: the rule is [..., n, k] @ [..., k, m], with "
            "the same k; swap one side's last two axes with swapaxes(-1, -2), or use * for an "
            "elementwise product"
        )
    if b.ndim == 1:
        return matmul(a, b[:, None])[..., 0]
    if a.ndim == 1:
        return _matrix_product(a[None], b)[..., 0, :]
    if a.ndim > 2 and b.ndim == 2:
        # One tall product, so that b's gradient is not built once per batch entry and then summed.
        rows = a.reshape(math.prod(a.shape[:-1]), a.shape[-1])
        return _matrix_product(rows, b).reshape(*a.shape[:-1], b.shape[1])
    return _matrix_product(a, b)


def linear(x: TensorLike, weight: TensorLike, bias: TensorLike | None = None) -> Tensor:
    """x @ weight + bias, where x is [..., in], weight [in, out] and bias [out] or [1, out]."""
    device = device_of(x, weight, bias)
    x, weight = as_float(x, device), as_float(weight, device)
    if weight.ndim != 2 or x.shape[-1:] != weight.shape[:1]:
        raise DimensionMismatch(
            f"linear takes x [..., in] and weight [in, out], but got {x.shape} and {weight.shape}; "
            "put each example in a row of x, as with x.reshape(-1, n_in)"
        )
    if bias is None:
        return x @ weight
    bias, width = as_float(bias, device), weight.shape[1]
    if bias.shape not in ((width,), (1, width)):
        raise DimensionMismatch(
            f"the bias for a weight of shape {weight.shape} must have shape ({width},) or "
            f"(1, {width}), but has {bias.shape}"
        )
    return x @ weight + (bias if bias.ndim == 1 else bias.reshape(width))
