"""The gradients of special functions."""

from __future__ import annotations

import math

from conformance import Torch, claim, expect, raises


@claim("special.gamma-derivatives", docs=["torch.special.digamma", "torch.special.polygamma"])
def polygamma_differentiates_the_log_of_gamma(torch: Torch) -> None:
    """digamma is the slope of the logarithm of gamma, and polygamma gives its derivatives."""
    x = torch.tensor(1.0, requires_grad=True)
    euler, zeta_of_3 = 0.5772156649, 1.2020569032
    expect([torch.special.digamma(x), torch.autograd.grad(x.lgamma(), x)[0]], [-euler] * 2)
    expect(torch.autograd.grad(torch.special.digamma(x), x), [math.pi**2 / 6])
    orders = [torch.special.polygamma(order, x) for order in range(3)]
    expect(orders, [-euler, math.pi**2 / 6, -2 * zeta_of_3])


@claim("special.incomplete-gamma", docs=["torch.special.gammainc", "torch.special.gammaincc"])
def incomplete_gamma_has_one_derivative(torch: Torch) -> None:
    """The incomplete gamma functions differentiate their second argument, and refuse the first."""
    for function, sign in ((torch.special.gammainc, 1), (torch.special.gammaincc, -1)):
        shape, x = torch.tensor(1.0), torch.tensor(2.0, requires_grad=True)
        expect(torch.autograd.grad(function(shape, x), x), [sign * math.exp(-2)])
        with raises(NotImplementedError, like="derivative"):
            function(shape.requires_grad_(), x).backward()


@claim("special.sampled-gradient", docs="torch.gradient")
def central_differences_are_exact_for_squares(torch: Torch) -> None:
    """torch.gradient is exact inside for a square, along each dimension, and one-sided at edges."""
    squares = torch.tensor([1.0, 4.0, 9.0, 16.0])
    expect(torch.gradient(squares), [[3.0, 4.0, 6.0, 7.0]])
    expect(torch.gradient(squares, edge_order=2), [[2.0, 4.0, 6.0, 8.0]])
    expect(torch.gradient(squares * 1j)[0].imag, [3.0, 4.0, 6.0, 7.0])
    uneven = torch.tensor([1.0, 2.0, 5.0])
    expect(torch.gradient(uneven**2, spacing=[uneven])[0][1], 4.0)
    plane = torch.tensor([[0.0, 2.0], [12.0, 14.0]])
    expect([each[0, 0] for each in torch.gradient(plane)], [12.0, 2.0])
    expect(
        [each[0, 0] for each in torch.gradient(plane, spacing=[2.0, 4.0], dim=[1, 0])], [1.0, 3.0]
    )
