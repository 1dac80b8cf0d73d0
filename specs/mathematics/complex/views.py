"""Complex gradients through the views of the real and imaginary parts, and in mixed operands."""

from __future__ import annotations

import math
from typing import Any

from conformance import Torch, claim, expect, raises

NOTE = "notes/autograd"


@claim("complex.write-to-a-part", docs=NOTE)
def changing_one_part_changes_its_gradient_alone(torch: Torch) -> None:
    """imag is a view: scaling it in place scales the imaginary part of the gradient."""
    z = torch.tensor([1 - 3j, 2 + 4j], requires_grad=True)
    w = z.clone()
    w.imag[1:].mul_(10)
    expect([w.real, w.imag], [[1.0, 2.0], [-3.0, 40.0]])
    w.backward(torch.tensor([2 + 5j, 3 + 7j]))
    expect([z.grad.real, z.grad.imag], [[2.0, 3.0], [5.0, 70.0]])


@claim("complex.view-of-real-pairs", docs=NOTE)
def pairs_get_the_two_parts_of_the_gradient(torch: Torch) -> None:
    """Pairs that are turned by i through view_as_complex() get the gradient turned back."""
    x = torch.tensor([[1.0, -3.0]], requires_grad=True)
    pairs = x.clone()
    torch.view_as_complex(pairs).mul_(1j)
    expect(pairs, [[3.0, 1.0]])
    pairs.backward(torch.tensor([[2.0, 5.0]]))
    expect(x.grad, [[5.0, -2.0]])


@claim(
    "complex.constant-is-conjugated",
    docs=NOTE,
    cases={
        "factor": {"f": lambda z: z * 1j},
        "alpha-of-add": {"f": lambda z: z.detach().add(z, alpha=1j)},
        "alpha-of-sub": {"f": lambda z: z.detach().sub(z, alpha=-1j)},
    },
)
def a_complex_constant_is_conjugated(torch: Torch, f: Any) -> None:
    """Whether the factor i is an operand or an option, the gradient is multiplied by -i."""
    z = torch.tensor(1 - 3j, requires_grad=True)
    f(z).backward(torch.tensor(2 + 5j))
    expect([z.grad.real, z.grad.imag], [5.0, -2.0])


@claim("complex.gradient-must-match", docs="torch.autograd.backward")
def the_given_gradient_is_complex_when_the_output_is(torch: Torch) -> None:
    """backward() refuses a real gradient for a complex output, and a complex one for a real."""
    z = torch.tensor(1 - 3j, requires_grad=True)
    with raises(RuntimeError, like="dtype"):
        (z * 2).backward(torch.tensor(1.0))
    with raises(RuntimeError, like="dtype"):
        z.real.backward(torch.tensor(1j))


@claim("complex.keeps-the-higher-precision", docs=NOTE)
def a_double_stays_double_beside_a_complex_number(torch: Torch) -> None:
    """float64 times a complex number is complex128, and the gradient is float64 again."""
    x = torch.tensor([2.0], dtype=torch.float64, requires_grad=True)
    z = x * 3j
    z.imag.sum().backward()
    expect((z.dtype == torch.complex128, x.grad.dtype == torch.float64), (True, True))
    expect(x.grad, [3.0])


@claim("complex.real-operand-gets-a-real-gradient", docs=NOTE)
def grad_returns_a_real_gradient_for_a_real_input(torch: Torch) -> None:
    """autograd.grad() gives a real input a real gradient, as backward() does."""
    x = torch.tensor(7.0, requires_grad=True)
    (gradient,) = torch.autograd.grad(x * (1 + 3j), x, torch.tensor(2 + 5j))
    expect((gradient, gradient.dtype == torch.float32), (17.0, True))


@claim("complex.constant-in-a-second-derivative", docs=NOTE)
def differentiating_a_gradient_conjugates_the_constant_back(torch: Torch) -> None:
    """The gradient -i g of add(alpha=i) has, by g, the gradient i times the incoming one."""
    z = torch.tensor(1 - 3j, requires_grad=True)
    g = torch.tensor(1 + 0j, requires_grad=True)
    (first,) = torch.autograd.grad(z.detach().add(z, alpha=1j), z, g, create_graph=True)
    (second,) = torch.autograd.grad(first, g, torch.tensor(2 + 5j))
    expect([second.real, second.imag], [-5.0, 2.0])


@claim("complex.negative-real-base", docs=NOTE)
def a_negative_base_is_differentiated_on_the_branch_of_its_value(torch: Torch) -> None:
    """At x = -1, x ** i is exp(-pi), so the slope of its imaginary part is -exp(-pi)."""
    x = torch.tensor(-1.0, dtype=torch.float64, requires_grad=True)
    power = x**1j
    power.imag.backward()
    expect((power.real, x.grad), (math.exp(-math.pi), -math.exp(-math.pi)))


@claim("complex.fast-gradcheck-sees-both-parts", docs="torch.autograd.gradcheck")
def fast_mode_finds_a_fault_in_the_imaginary_part(torch: Torch) -> None:
    """In fast mode too, gradcheck fails a function that is wrong only in an imaginary part."""
    z = torch.tensor([2 + 3j], dtype=torch.complex128, requires_grad=True)

    def passes(function: Any) -> Any:
        return torch.autograd.gradcheck(function, (z,), fast_mode=True, raise_exception=False)

    expect(passes(lambda z: z + 1j * z.imag), True)
    expect(passes(lambda z: z + 1j * z.imag.detach()), False)
