"""An activation applied to stacked derivative streams.

The table of `streams.py` is evaluated with tensor operations on a GPU, and on the CPU by the
compiled `kernels`.
"""

from functools import cache
from typing import Any

import numpy as np
import torch
from jaxtyping import Float
from numba import config, set_num_threads
from torch import Tensor

from flowfit.pinn.derivatives import kernels
from flowfit.pinn.derivatives.streams import Streams


def _arguments(z: Tensor, sine: bool) -> tuple[Tensor, Tensor]:
    return (z.sin(), z.cos()) if sine else (z, z.sigmoid())


def activate(
    z: Float[Tensor, "streams points width"],
    bias: Float[Tensor, " width"],
    rule: Streams,
    sine: bool,
) -> Float[Tensor, "streams points width"]:
    """Return the streams of σ(z + bias) from those of z. σ is the sine, or else swish."""
    if z.device.type == "cpu":
        return _Compiled.apply(z, bias, rule, sine)
    return activate_with_tensors(z, bias, rule, sine)


def activate_with_tensors(z: Tensor, bias: Tensor, rule: Streams, sine: bool) -> Tensor:
    """Do as `activate` does, on any device, with all terms of one order in one product."""
    value, derivatives = z.split([1, len(z) - 1])
    multiples = _multiples(rule, z.device)
    slopes = _slopes(value + bias, sine, highest=len(multiples) + 1)
    out = slopes[1] * derivatives
    for order, multiple in enumerate(multiples, start=2):
        products = derivatives[: multiple.shape[1]]
        for count in multiple.shape[2:]:
            products = products.unsqueeze(-3) * derivatives[:count]
        out = out.addcmul(slopes[order], torch.tensordot(multiple, products, order))
    return torch.cat([slopes[0], out])


def _slopes(z: Tensor, sine: bool, highest: int) -> tuple[Tensor, ...]:
    """Return σ and its derivatives up to the `highest`. The gradient of each is the next."""
    fixed = z.detach()
    slopes = (kernels.sine_slopes if sine else kernels.swish_slopes)(*_arguments(fixed, sine))
    stacked = torch.stack(slopes[: highest + 2])
    return stacked[:-1].addcmul(stacked[1:], z - fixed).unbind()


@cache
def _multiples(rule: Streams, device: torch.device) -> list[Tensor]:
    """Return for each order from 2 the terms' multiples, by output and factors past the value."""
    tables = []
    for order in range(2, max(term.order for term in rule.terms) + 1):
        terms = [term for term in rule.terms if term.order == order]
        places = np.array([(term.output, *term.factors) for term in terms])
        table = np.zeros((len(rule) - 1, *places.max(0)[1:]), np.float32)
        table[tuple(places.T - 1)] = [term.multiple for term in terms]
        tables.append(torch.tensor(table, device=device))
    return tables


class _Compiled(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, z: Tensor, bias: Tensor, rule: Streams, sine: bool) -> Tensor:
        a, b = _arguments(z[0] + bias, sine)
        ctx.save_for_backward(z, a, b)
        ctx.rule, ctx.sine = _table(rule), sine
        out = torch.empty_like(z)
        _run(
            kernels.forward,
            kernels.forward_all,
            ctx.rule,
            sine,
            _flat(a),
            _flat(b),
            _rows(z),
            _rows(out),
        )
        return out

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor, Tensor, None, None]:
        z, a, b = ctx.saved_tensors
        out = torch.empty_like(z)
        _run(
            kernels.backward,
            kernels.backward_all,
            ctx.rule,
            ctx.sine,
            _flat(a),
            _flat(b),
            _rows(z),
            _rows(grads[0]),
            _rows(out),
        )
        return out, out[0].sum(0), None, None


def _run(one_part: Any, all_parts: Any, *arguments: Any) -> None:
    """Run a kernel on as many threads as torch has."""
    threads = torch.get_num_threads()
    parts = min(threads, config.NUMBA_NUM_THREADS)
    if parts == 1:
        one_part(0, 1, *arguments)
        return
    set_num_threads(parts)
    all_parts(parts, *arguments)
    if torch.get_num_threads() != threads:  # numba's start resets the OpenMP that both share.
        torch.set_num_threads(threads)


def _flat(tensor: Tensor) -> np.ndarray:
    return tensor.detach().numpy().ravel()


def _rows(tensor: Tensor) -> np.ndarray:
    return _flat(tensor).reshape(len(tensor), -1)


@cache
def _table(rule: Streams) -> np.ndarray:
    """Return a row for each term: output, count, order and three factors."""
    rows = [(t.output, t.multiple, t.order, *t.factors, 0, 0, 0)[:6] for t in rule.terms]
    return np.array(rows)
