"""Complex tensors: their dtypes, their views, and how they are trained."""

from __future__ import annotations

import io
import math
from typing import Any

from conformance import Torch, claim, expect, raises

PAGE = "complex_numbers"


@claim("complex-tensors.dtype", docs=PAGE)
def complex_dtype_follows_the_default_float(torch: Torch) -> None:
    """Complex numbers are complex64, and complex128 while float64 is the default dtype."""
    expect([torch.cfloat == torch.complex64, torch.cdouble == torch.complex128], [True, True])
    expect(torch.tensor([1j]).dtype == torch.complex64, True)
    torch.set_default_dtype(torch.float64)
    try:
        expect(torch.tensor([1j]).dtype == torch.complex128, True)
    finally:
        torch.set_default_dtype(torch.float32)


@claim("complex-tensors.factories", docs=PAGE)
def linspace_is_complex_and_randint_is_not(torch: Torch) -> None:
    """linspace and logspace make complex tensors, and randint does not."""
    expect(
        torch.view_as_real(torch.logspace(0, 1, 2, dtype=torch.cfloat)), [[1.0, 0.0], [10.0, 0.0]]
    )
    expect(torch.linspace(0, 4j, 3).imag, [0.0, 2.0, 4.0])
    with raises(RuntimeError):
        torch.randint(3, (2,), dtype=torch.cfloat)


@claim("complex-tensors.views", docs=PAGE)
def parts_and_pairs_are_views(torch: Torch) -> None:
    """Pairs of reals, the complex tensor and its strided real and imag all share one memory."""
    pairs = torch.tensor([[1.0, 2.0], [3.0, 4.0]])
    z = torch.view_as_complex(pairs)
    z.real.mul_(10)
    z.imag.add_(5)
    torch.view_as_real(z)[0].neg_()
    expect(pairs, [[-10.0, -7.0], [30.0, 9.0]])
    expect([z.real.is_contiguous(), z.imag.is_contiguous()], [False, False])


@claim("complex-tensors.polar", docs=PAGE)
def abs_and_angle_are_polar_coordinates(torch: Torch) -> None:
    """abs() and angle() give the polar coordinates of a complex number."""
    z = torch.tensor([-3 + 4j])
    expect([torch.abs(z), torch.angle(z)], [[5.0], [math.atan2(4, -3)]])


@claim("complex-tensors.operations", docs=PAGE)
def algebra_transforms_and_files_are_complex(torch: Torch) -> None:
    """Fourier transforms, linear algebra and saving all take complex tensors."""
    expect(torch.view_as_real(torch.fft.fft(torch.tensor([1j, 2]))), [[2.0, 1.0], [-2.0, 1.0]])
    matrix = torch.tensor([[3 + 4j]])
    expect(torch.view_as_real(matrix @ matrix), [[[-7.0, 24.0]]])
    expect(torch.linalg.svd(matrix).S, [5.0])
    expect(torch.view_as_real(torch.linalg.solve(matrix, torch.tensor([25 + 0j]))), [[3.0, -4.0]])
    file = io.BytesIO()
    torch.save(matrix, file)
    file.seek(0)
    expect(torch.view_as_real(torch.load(file)), [[[3.0, 4.0]]])


@claim("complex-tensors.steepest-descent", docs=PAGE)
def gradient_holds_the_slopes_of_both_parts(torch: Torch) -> None:
    """A complex gradient has the slope along the real axis and that along the imaginary one."""
    z = torch.tensor(2 + 3j, requires_grad=True)
    (z * z).real.backward()
    expect([z.grad.real, z.grad.imag], [4.0, -6.0])


@claim(
    "complex-tensors.optimizers",
    docs=PAGE,
    cases={name: {"name": name} for name in ("SGD", "AdamW", "RMSprop", "Adagrad")},
)
def complex_parameter_is_stepped_as_two_reals(torch: Torch, name: str) -> None:
    """A pointwise optimizer steps a complex parameter like its pairs, and like its two parts."""

    def stepped(value: Any, gradient: Any) -> Any:
        x = torch.tensor(value, requires_grad=True)
        x.grad = torch.tensor(gradient)
        getattr(torch.optim, name)([x], lr=0.5).step()
        return x.detach()

    pair = torch.view_as_real(stepped(2 + 3j, 5 - 12j))
    expect(pair, stepped([2.0, 3.0], [5.0, -12.0]).tolist())
    expect(pair, [stepped(2.0, 5.0).item(), stepped(3.0, -12.0).item()])


@claim("complex-tensors.per-tensor-optimizer", docs=PAGE)
def adafactor_reduces_over_each_tensor(torch: Torch) -> None:
    """Adafactor scales a step by the size of the whole tensor, and refuses a complex one."""
    x, z = torch.tensor([1.0, 7.0], requires_grad=True), torch.tensor([1j], requires_grad=True)
    x.grad, z.grad = torch.ones(2), torch.tensor([1j])
    torch.optim.Adafactor([x], lr=0.1).step()
    expect(x, [0.5, 6.5])
    with raises(RuntimeError, like="complex"):
        torch.optim.Adafactor([z]).step()
