"""Quicker ways to the same result on a CPU, which a recording uses in place of PyTorch's own.

Each returns None where it has nothing better to offer.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import torch
from torch import Tensor

aten = torch.ops.aten
THIN = 24  # columns: a float32 product with fewer is several times quicker transposed
MANY = 2048  # elements, from which a few more calls no longer matter
LARGE = 1_500_000  # multiplications in one product, from which it is worth a call of its own


def _bits(x: Tensor) -> Tensor:
    """bfloat16 as integers, which have the same sign and compare several times faster."""
    return x.view(torch.int16)


def _relu(x: Tensor) -> Tensor | None:
    return _bits(x).clamp_min(0).view(x.dtype) if x.dtype == torch.bfloat16 else None


def _relu_backward(grad: Tensor, x: Tensor, threshold: float) -> Tensor | None:
    if threshold or not grad.dtype == x.dtype == torch.bfloat16:
        return None
    return aten.threshold_backward.default(_bits(grad), _bits(x), 0).view(grad.dtype)


def _tanh(x: Tensor) -> Tensor | None:
    if x.numel() < MANY or x.dtype not in (torch.float32, torch.bfloat16):
        return None
    return (x + x).float().sigmoid_().mul_(2.0).sub_(1.0).to(x.dtype)


def _is_thin(left: Tensor, right: Tensor) -> bool:
    rows, columns = left.shape[1], right.shape[2]
    return left.dtype == torch.float32 and columns <= THIN < rows and left.numel() >= 4 * MANY


@cache
def _blas_lags() -> bool:
    """MKL, PyTorch's BLAS, uses AVX-512 on Intel's processors alone. oneDNN uses it on any."""
    cpu = torch.cpu.get_capabilities()
    has_both = torch.backends.mkl.is_available() and hasattr(torch.ops.mkldnn, "_linear_pointwise")
    return has_both and cpu.get("avx512_f", False) and "Intel" not in cpu.get("cpu_name", "Intel")


def _suits_onednn(left: Tensor, right: Tensor) -> bool:
    large = left.shape[1] * left.shape[2] * right.shape[2] >= LARGE
    return left.dtype == torch.float32 and large and _blas_lags()


def _by_onednn(left: Tensor, right: Tensor) -> Tensor:
    linear = torch.ops.mkldnn._linear_pointwise.default
    pairs = zip(left, right.mT, strict=True)
    return torch.stack([linear(x, weight, None, "none", [], "") for x, weight in pairs])


def _bmm(left: Tensor, right: Tensor) -> Tensor | None:
    if left.shape[2] == 1:
        return (left * right).contiguous()
    if _is_thin(left, right):
        return torch.bmm(right.mT, left.mT).mT.contiguous()
    return _by_onednn(left, right) if _suits_onednn(left, right) else None


def _baddbmm(
    bias: Tensor, left: Tensor, right: Tensor, *, beta: float = 1, alpha: float = 1
) -> Tensor | None:
    if _is_thin(left, right) and bias.ndim >= 2:
        swapped = torch.baddbmm(bias.mT, right.mT.contiguous(), left.mT, beta=beta, alpha=alpha)
        return swapped.mT.contiguous()
    if not (beta and _suits_onednn(left, right)):  # with no beta, even a NaN bias is ignored
        return None
    products = _by_onednn(left, right)
    return (products if alpha == 1 else products.mul_(alpha)).add_(bias, alpha=beta)


def _logsumexp(x: Tensor, dims: list[int], keepdim: bool = False) -> Tensor | None:
    if keepdim or [x.shape[dim] for dim in dims if x.ndim] != [2]:
        return None
    return torch.logaddexp(*x.unbind(dims[0])).contiguous()


QUICKER: dict[Any, Callable[..., Tensor | None]] = {
    aten.relu.default: _relu,
    aten.threshold_backward.default: _relu_backward,
    aten.tanh.default: _tanh,
    aten.logsumexp.default: _logsumexp,
    aten.bmm.default: _bmm,
    aten.baddbmm.default: _baddbmm,
}
