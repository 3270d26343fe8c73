"""A stack of multilayer perceptrons, with one flat parameter vector and its own backward pass."""

from collections.abc import Callable, Sequence
from copy import copy
from itertools import pairwise
from math import prod
from typing import Any, NamedTuple

import torch
from torch import Tensor

from fadapt.nn.precision import is_reduced
from fadapt.nn.rng import Rng
from fadapt.nn.state import State, Variable

aten = torch.ops.aten


def _bits(x: Tensor) -> Tensor:
    """bfloat16 as integers, which have the same sign and compare several times faster."""
    return x.view(torch.int16) if x.dtype == torch.bfloat16 else x


def _relu(z: Tensor) -> Tensor:
    _bits(z).relu_()
    return z


def _relu_backward(grad: Tensor, z: Tensor, h: Tensor) -> Tensor:
    aten.threshold_backward.grad_input(_bits(grad), _bits(h), 0, grad_input=_bits(grad))
    return grad


def _tanh(z: Tensor) -> Tensor:
    """2 sigmoid(2 z) - 1: several times faster on a CPU than `torch.tanh`."""
    h = z.add_(z).float().sigmoid_()
    return h.add_(h).sub_(1.0).to(z.dtype)


class Activation(NamedTuple):
    forward: Callable[[Tensor], Tensor]  # may overwrite z
    backward: Callable[[Tensor, Tensor, Tensor], Tensor]  # (dL/dh, z, h) -> dL/dz


ACTIVATIONS = {
    "relu": Activation(_relu, _relu_backward),
    "silu": Activation(torch._C._nn.silu, lambda g, z, h: aten.silu_backward.default(g, z)),
    "tanh": Activation(_tanh, lambda g, z, h: aten.tanh_backward.default(g, h)),
}


class Layer(NamedTuple):
    weight: Tensor  # (networks, outputs, inputs)
    transposed: Tensor
    bias: Tensor  # (networks, 1, outputs)


class MLP(Variable):
    """One network for each seed: `(seeds, batch, inputs)` to `(seeds, batch, outputs)`.

    With `members`, each seed has that many independent networks, such as twin critics. The output
    is then `(seeds, members, batch, outputs)`, and the input may have a member axis or be shared.

    Parameters, gradients and the output layer are float32. Hidden layers multiply in `dtype`.
    """

    def __init__(
        self,
        sizes: Sequence[int],
        rng: Rng,
        device: torch.device,
        dtype: torch.dtype = torch.float32,
        activation: str = "relu",
        members: int | None = None,
        output_scale: float = 1.0,
        part: str = "weights",
    ) -> None:
        self.seeds, self.members = len(rng.generators), members
        self.dtype, self.activation = dtype, ACTIVATIONS[activation]
        self._widest = max(i * o for i, o in pairwise(sizes))
        count, pieces = members or 1, []
        for inputs, outputs in pairwise(sizes):  # PyTorch's initialisation for linear layers
            pieces += [rng.actions(count, outputs, inputs), rng.actions(count, 1, outputs)]
            pieces[-2:] = [piece * inputs**-0.5 for piece in pieces[-2:]]
        pieces[-2:] = [piece * output_scale for piece in pieces[-2:]]
        self._shapes = [piece.flatten(0, 1).shape for piece in pieces]
        self._sizes = [prod(shape) for shape in self._shapes]
        self.part = part
        self._adopt(torch.cat([piece.flatten() for piece in pieces]).to(device).requires_grad_())

    def _adopt(self, value: Tensor) -> None:
        self.value, self._exact = value, value.detach()
        self._reduced = self._exact.to(self.dtype)
        self._layers = {flat.dtype: self._as_layers(flat) for flat in (self._exact, self._reduced)}

    def _pieces(self, flat: Tensor) -> list[Tensor]:
        pieces = flat.split_with_sizes(self._sizes)
        return [piece.view(shape) for piece, shape in zip(pieces, self._shapes, strict=True)]

    def _as_layers(self, flat: Tensor) -> list[Layer]:
        pieces = self._pieces(flat)
        return [Layer(w, w.mT, b) for w, b in zip(pieces[::2], pieces[1::2], strict=True)]

    def split(self, flat: Tensor) -> State:
        return {
            f"{'bias' if i % 2 else 'weight'}{i // 2}": piece.view(self.seeds, -1, *piece.shape[1:])
            for i, piece in enumerate(self._pieces(flat))
        }

    def refresh(self) -> None:
        if self._reduced is not self._exact:
            self._reduced.copy_(self._exact)

    def target(self) -> "MLP":
        """A copy that takes no gradient and can `follow` this network."""
        twin = copy(self)
        twin._adopt(self._exact.clone())
        return twin

    def follow(self, leader: "MLP", rate: float) -> None:
        """Polyak averaging: move a fraction `rate` of the way to `leader`."""
        self._exact.lerp_(leader._exact, rate)
        self.refresh()

    def shrink_inputs(self, amount: Tensor) -> None:
        """Group lasso: pull each input's weights towards zero together, so idle inputs drop out."""
        weight = self._layers[torch.float32][0].weight
        size = weight.square().mean(1, keepdim=True).sqrt()
        weight.mul_((1 - amount / size.clamp(min=1e-12)).clamp(min=0))
        self.refresh()

    def member(self, index: int) -> "MLP":
        """One member as a frozen network of its own, which shares these weights."""
        one = copy(self)
        one.members, one.value = None, self._exact
        one._layers = {
            dtype: [Layer(*(t[index :: self.members] for t in layer)) for layer in layers]
            for dtype, layers in self._layers.items()
        }
        return one

    def __call__(self, *inputs: Tensor, frozen: bool = False) -> Tensor:
        """Apply to the `inputs`, joined along the last axis and broadcast along the others.

        If `frozen`, gradients reach the inputs alone. The result need not be contiguous.
        """
        if self.members:
            inputs = tuple(x.unsqueeze(1) if x.ndim == 3 else x for x in inputs)
        flat = self._exact if frozen else self.value
        if torch.is_grad_enabled() and any(x.requires_grad for x in (flat, *inputs)):
            return _Differentiable.apply(self, flat, *inputs)
        return self._forward(inputs, [])

    def _forward(self, inputs: Sequence[Tensor], tape: list[tuple[Tensor, Tensor]]) -> Tensor:
        """Records each layer's input on `tape`, before and after its activation."""
        lead = [max(sizes) for sizes in zip(*(x.shape[:-1] for x in inputs), strict=True)]
        lead[:2] = self.seeds, self.members or lead[1]
        count, widths = self.seeds * (self.members or 1), [x.shape[-1] for x in inputs]
        dtype = self.dtype if is_reduced(prod(lead) // count * self._widest) else torch.float32
        h = inputs[0].new_empty(*lead, sum(widths), dtype=dtype)
        for columns, x in zip(h.split_with_sizes(widths, -1), inputs, strict=True):
            columns.copy_(x.expand_as(columns))
        z = h = h.view(count, -1, sum(widths))
        for layer in self._layers[dtype][:-1]:
            tape.append((z, h))
            z = torch.baddbmm(layer.bias, h, layer.transposed)
            h = self.activation.forward(z)
        tape.append((z, h))
        output = self._layers[torch.float32][-1]  # a few long rows are quicker than many short
        return torch.baddbmm(output.bias.mT, output.weight, h.float().mT).mT.view(*lead, -1)

    def _backward(
        self, grad: Tensor, tape: list[tuple[Tensor, Tensor]], to_input: bool, to_weights: bool
    ) -> tuple[Tensor | None, Tensor | None]:
        first = tape[0][1]
        layers = self._layers[first.dtype]
        g = grad.reshape(*first.shape[:2], -1).to(
            first.dtype, memory_format=torch.contiguous_format
        )
        flat = torch.empty_like(self._exact, dtype=first.dtype) if to_weights else None
        pieces = [] if flat is None else self._pieces(flat)
        for i in reversed(range(len(layers))):
            z, h = tape[i]
            if to_weights:
                torch.bmm(g.mT, h, out=pieces[2 * i])
                torch.sum(g, 1, keepdim=True, out=pieces[2 * i + 1])
            if i > 0:
                g = self.activation.backward(torch.bmm(g, layers[i].weight), z, h)
        if not to_input:
            return None, flat
        return torch.bmm(g, layers[0].weight).view(*grad.shape[:-1], -1), flat


class _Differentiable(torch.autograd.Function):
    """A whole network as one autograd node."""

    @staticmethod
    def forward(ctx: Any, network: MLP, flat: Tensor, *inputs: Tensor) -> Tensor:
        ctx.network, ctx.tape, ctx.widths = network, [], [x.shape[-1] for x in inputs]
        return network._forward(inputs, ctx.tape)

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor | None, ...]:
        if torch.is_grad_enabled():
            raise RuntimeError("An MLP has no second derivatives, so create_graph must be False.")
        _, to_weights, *to_inputs = ctx.needs_input_grad
        joined, flat = ctx.network._backward(grads[0], ctx.tape, any(to_inputs), to_weights)
        if joined is None:
            return None, flat, *[None] * len(to_inputs)
        return None, flat, *joined.float().split_with_sizes(ctx.widths, -1)
