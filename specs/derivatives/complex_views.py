"""Complex gradients through the views of the real and imaginary parts, and in mixed operands."""

from __future__ import annotations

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
