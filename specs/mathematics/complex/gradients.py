"""Complex gradients. Each is observed as its pair of real and imaginary parts."""

from __future__ import annotations

from typing import Any

from conformance import Torch, claim, expect, raises

NOTE = "notes/autograd"


@claim("complex.twice-the-wirtinger-derivative", docs=NOTE)
def the_gradient_is_twice_the_conjugate_derivative(torch: Torch) -> None:
    """For a real loss L of z = x + iy, z.grad is dL/dx + i dL/dy, which is twice dL/dz*."""
    z = torch.tensor(1 - 3j, dtype=torch.cfloat, requires_grad=True)
    (z.abs() ** 2).backward()  # L = z z*, so dL/dz* is z itself
    expect([z.grad.real, z.grad.imag], [2.0, -6.0])


@claim("complex.descent", docs=NOTE)
def the_negative_gradient_points_downhill(torch: Torch) -> None:
    """A plain optimiser step moves each part of a complex parameter against its own slope."""
    z = torch.tensor(1 - 3j, dtype=torch.cfloat, requires_grad=True)
    (2 * z.real + 5 * z.imag).backward()
    expect([z.grad.real, z.grad.imag], [2.0, 5.0])
    with torch.no_grad():
        z -= 0.5 * z.grad
    expect([z.real, z.imag], [0.0, -5.5])


@claim("complex.real-to-real", docs=NOTE)
def complex_steps_inside_a_real_function_change_nothing(torch: Torch) -> None:
    """A real function that computes with complex numbers has its ordinary real gradient."""
    x = torch.tensor(2.0, requires_grad=True)
    z = x * torch.tensor(1 + 3j, dtype=torch.cfloat) + 1j
    (z * z).imag.backward()  # 6 x**2 + 2 x
    expect(x.grad, 26.0)


@claim(
    "complex.chain-rule",
    docs=NOTE,
    cases={
        "real-factor": {"f": lambda z: 3 * z, "gradient": [6.0, 15.0]},
        "holomorphic": {"f": lambda z: z * z, "gradient": [-26.0, 22.0]},
        "conjugate": {"f": lambda z: z.conj() * 1j, "gradient": [5.0, 2.0]},
        "both": {"f": lambda z: z * z.conj(), "gradient": [4.0, -12.0]},
    },
)
def backward_combines_both_wirtinger_derivatives(torch: Torch, f: Any, gradient: Any) -> None:
    """For s = f(z) and an incoming g, z gets conj(g) ds/dz* + g conj(ds/dz)."""
    z = torch.tensor(1 - 3j, dtype=torch.cfloat, requires_grad=True)
    f(z).backward(torch.tensor(2 + 5j))
    expect([z.grad.real, z.grad.imag], gradient)


@claim("complex.incoming-gradient", docs=NOTE)
def an_intermediate_gets_the_same_convention(torch: Torch) -> None:
    """The gradient that arrives at a complex s = u + iv is dL/du + i dL/dv: twice dL/ds*."""
    s = torch.tensor(1 - 3j, dtype=torch.cfloat, requires_grad=True) * 7
    (incoming,) = torch.autograd.grad(2 * s.real + 5 * s.imag, s)
    expect([incoming.real, incoming.imag], [2.0, 5.0])


@claim("complex.no-default-gradient", docs=NOTE)
def a_complex_scalar_needs_an_explicit_gradient(torch: Torch) -> None:
    """backward() supplies a 1 only for a real scalar; for a complex one it must be passed."""
    z = torch.tensor(1 - 3j, dtype=torch.cfloat, requires_grad=True)
    (3 * z).backward(torch.tensor(1 + 0j))
    expect([z.grad.real, z.grad.imag], [3.0, 0.0])
    with raises(RuntimeError, like="real|complex"):
        (3 * z).backward()


@claim("complex.to-real", docs=NOTE)
def a_real_output_doubles_the_conjugate_derivative(torch: Torch) -> None:
    """For a real s = f(z) and an incoming g, z gets 2 g ds/dz*."""
    z = torch.tensor(3 - 4j, dtype=torch.cfloat, requires_grad=True)
    z.abs().backward(torch.tensor(10.0))  # ds/dz* = z / (2 |z|)
    expect([z.grad.real, z.grad.imag], [6.0, -8.0])


@claim("complex.from-real", docs=NOTE)
def a_real_input_gets_a_real_gradient(torch: Torch) -> None:
    """For a complex s = f(x) and an incoming g, a real x gets Re(conj(g) ds/dx)."""
    x = torch.tensor(7.0, requires_grad=True)
    (x * torch.tensor(1 + 3j, dtype=torch.cfloat)).backward(torch.tensor(2 + 5j))
    expect(x.grad, 17.0)
