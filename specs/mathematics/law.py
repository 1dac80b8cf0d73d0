"""Properties that hold for all inputs, tried on a pinned case and on generated ones."""

from __future__ import annotations

from math import nan

from conformance import Torch, claim, expect


@claim(
    "law.linearity",
    docs=("torch.autograd.backward", "torch.Tensor.backward"),
    cases={
        "pinned": {"x": [1.0, -2.0, 3.0], "u": [2.0, 0.5, -1.0], "v": [0.0, 3.0, 4.0], "k": -2.5}
    },
    given={"x": "vector", "u": "vector", "v": "vector", "k": "number"},
)
def backward_is_linear_in_its_vector(
    torch: Torch, x: list[float], u: list[float], v: list[float], k: float
) -> None:
    """One backward() with k * u + v gives what one with k * u and one with v add up to."""
    together = torch.tensor(x, requires_grad=True)
    (together**3).backward(k * torch.tensor(u) + torch.tensor(v))
    apart = torch.tensor(x, requires_grad=True)
    cube = apart**3
    cube.backward(k * torch.tensor(u), retain_graph=True)
    cube.backward(torch.tensor(v))
    gradient = [3 * x[i] ** 2 * (k * u[i] + v[i]) for i in range(3)]
    expect(together.grad, gradient)
    expect(apart.grad, gradient)


@claim(
    "law.grad-agrees-with-backward",
    docs=("torch.autograd.grad", "torch.autograd.backward"),
    cases={
        "pinned": {
            "a": [[1.0, 2.0, 0.0], [-1.0, 3.0, 4.0], [0.5, -2.0, 1.0]],
            "x": [2.0, -1.0, 3.0],
            "v": [1.0, 4.0, -2.0],
        }
    },
    given={"a": "matrix", "x": "vector", "v": "vector"},
)
def grad_returns_what_backward_accumulates(
    torch: Torch, a: list[list[float]], x: list[float], v: list[float]
) -> None:
    """autograd.grad() returns the same vector-Jacobian products that backward() accumulates."""
    matrix = torch.tensor(a, requires_grad=True)
    point = torch.tensor(x, requires_grad=True)
    y = matrix @ point
    returned = torch.autograd.grad(y, [matrix, point], torch.tensor(v), retain_graph=True)
    y.backward(torch.tensor(v))
    of_matrix = [[v[i] * x[j] for j in range(3)] for i in range(3)]
    of_point = [sum(v[i] * a[i][j] for i in range(3)) for j in range(3)]
    expect(returned, [of_matrix, of_point])
    expect([matrix.grad, point.grad], [of_matrix, of_point])


@claim(
    "law.mask-keeps-nan",
    docs="notes/autograd",
    cases={"pinned": {"x": [1.0, -2.0, 3.0], "d": [2.0, 4.0, 0.5], "zero": [True, False, True]}},
    given={"x": "vector", "d": "positive-vector", "zero": "mask"},
)
def a_mask_never_removes_a_nan(
    torch: Torch, x: list[float], d: list[float], zero: list[bool]
) -> None:
    """Masking out the quotients with a zero divisor leaves NaN in the gradient exactly there."""
    divisor = torch.tensor([0.0 if zero[i] else d[i] for i in range(3)])
    numerator = torch.tensor(x, requires_grad=True)
    masked = torch.where(divisor != 0, numerator / divisor, torch.zeros(3))
    masked.sum().backward()
    expect(masked, [0.0 if zero[i] else x[i] / d[i] for i in range(3)])
    expect(numerator.grad, [nan if zero[i] else 1 / d[i] for i in range(3)])


@claim(
    "law.hessian-is-symmetric",
    docs="torch.autograd.grad",
    cases={
        "pinned": {
            "a": [[1.0, 2.0, 0.0], [-1.0, 3.0, 4.0], [0.5, -2.0, 1.0]],
            "x": [2.0, -1.0, 3.0],
        }
    },
    given={"a": "matrix", "x": "vector"},
)
def second_derivatives_commute(torch: Torch, a: list[list[float]], x: list[float]) -> None:
    """Differentiating the quadratic form of any matrix twice gives it plus its transpose."""
    point = torch.tensor(x, requires_grad=True)
    form = (point * (torch.tensor(a) @ point)).sum()
    (first,) = torch.autograd.grad(form, point, create_graph=True)
    rows = [torch.autograd.grad(first[i], point, retain_graph=True)[0] for i in range(3)]
    expect(rows, [[a[i][j] + a[j][i] for j in range(3)] for i in range(3)])


@claim(
    "law.in-place-agrees",
    docs=("autograd", "notes/autograd"),
    cases={"pinned": {"x": [1.0, -2.0, 3.0], "k": 2.5, "shift": -1.0}},
    given={"x": "vector", "k": "number", "shift": "number"},
)
def writing_through_a_view_is_differentiated_like_a_copy(
    torch: Torch, x: list[float], k: float, shift: float
) -> None:
    """Changing part of a tensor through a view gives the gradient of the out-of-place formula."""
    point = torch.tensor(x, requires_grad=True)
    y = point.clone()
    y[1:].mul_(k).add_(shift)
    (y * y).sum().backward()
    expect(point.grad, [2 * x[0], 2 * k * (k * x[1] + shift), 2 * k * (k * x[2] + shift)])


@claim(
    "law.spelling-is-irrelevant",
    docs="notes/autograd",
    cases={"pinned": {"floor": 1.5, "gap": 0.25}, "at-the-kink": {"floor": 1.5, "gap": 0.0}},
    # A positive gap keeps generated inputs off the kink, where some releases are known to fail.
    given={"floor": "number", "gap": "positive"},
)
def one_convex_function_has_one_gradient(torch: Torch, floor: float, gap: float) -> None:
    """A lower bound has the same gradient whether it is written with clamp or with relu."""
    x = torch.tensor([floor - gap, floor + gap], requires_grad=True)
    (by_clamp,) = torch.autograd.grad(x.clamp(min=floor).sum(), x)
    (by_relu,) = torch.autograd.grad((torch.relu(x - floor) + floor).sum(), x)
    gradient = [0.0, 1.0 if gap > 0 else 0.0]
    expect(by_clamp, gradient)
    expect(by_relu, gradient)
