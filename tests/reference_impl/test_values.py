"""Forward values, dtypes and refusals, which finite differences cannot vouch for."""

import math

import numpy as np
import pytest

import reference_impl as torch


def matrix():
    return torch.tensor([[3.0, -1.0, 2.0], [0.0, 4.0, 4.0]])


@pytest.mark.parametrize(
    ("compute", "expected"),
    [
        (lambda x: 1 - x[0], [-2.0, 2.0, -1.0]),
        (lambda x: 6 / x[0], [2.0, -6.0, 3.0]),
        (lambda x: 2 ** x[0], [8.0, 0.5, 4.0]),
        (lambda x: x @ x[0], [14.0, 4.0]),
        (lambda x: x[:, 0] @ x, [9.0, -3.0, 6.0]),
        (lambda x: x.mean(0, keepdim=True), [[1.5, 1.5, 3.0]]),
        (lambda x: x.norm(1, dim=1), [6.0, 8.0]),
        (lambda x: x.max(1).indices, [0, 1]),
        (lambda x: x.sort(descending=True).indices, [[0, 2, 1], [1, 2, 0]]),
        (lambda x: x[x > 2], [3.0, 4.0, 4.0]),
        (lambda x: x[:, [2, 0]], [[2.0, 3.0], [4.0, 0.0]]),
        (lambda x: x[..., None, -1], [[2.0], [4.0]]),
        (lambda x: x.t().reshape(-1), [3.0, 0.0, -1.0, 4.0, 2.0, 4.0]),
        (lambda x: x.split(2, 1)[1], [[2.0], [4.0]]),
        (lambda x: x.clamp(0, 3)[0], [3.0, 0.0, 2.0]),
        (lambda x: torch.tensor([x[0, 0], x[1, 1]]), [3.0, 4.0]),
        (lambda x: torch.sum(input=x, axis=1, keepdims=True), [[4.0], [8.0]]),
        (lambda x: torch.mul(x[0], other=2, out=torch.empty(0)), [6.0, -2.0, 4.0]),
        (lambda x: x.prod(1), [-6.0, 0.0]),
        (lambda x: x.cumprod(1)[0], [3.0, -3.0, -6.0]),
        (lambda x: x.var(0, correction=0), [2.25, 6.25, 1.0]),
        (lambda x: (x[1] * 1000).softmax(0), [0.0, 0.5, 0.5]),
        (lambda x: x[0] % 2, [1.0, 1.0, 0.0]),
        (lambda x: x[0].fmod(2), [1.0, -1.0, 0.0]),
        (lambda x: x.triu(1), [[0.0, -1.0, 2.0], [0.0, 0.0, 4.0]]),
        (lambda x: x.gather(0, torch.tensor([[1, 0]])), [[0.0, -1.0]]),
        (lambda x: x[None].movedim(0, 2)[1], [[0.0], [4.0], [4.0]]),
        (lambda x: torch.complex(x[0], x[1]).conj(), [3, -1 - 4j, 2 - 4j]),
        (lambda x: x[1] / 0 > 0, [False, True, True]),
    ],
)
def test_an_operation_computes_its_value(compute, expected):
    assert compute(matrix()).tolist() == expected


def test_sorting_puts_nan_above_every_number():
    x = torch.tensor([1.0, math.nan, math.inf])
    assert x.argsort().tolist() == [0, 2, 1]
    assert x.argsort(descending=True).tolist() == [1, 2, 0]


@pytest.mark.parametrize(
    ("compute", "expected"),
    [
        (lambda: torch.ones(2) * 2.5, "float32"),
        (lambda: torch.ones(2) * torch.ones(2).double(), "float64"),
        (lambda: torch.ones(2) * torch.ones(()).double(), "float32"),
        (lambda: torch.arange(2) * torch.ones(()).double(), "float64"),
        (lambda: torch.arange(2) * 2, "int64"),
        (lambda: torch.arange(2) * 2.5, "float32"),
        (lambda: torch.arange(2) / 2, "float32"),
        (lambda: torch.arange(2).exp(), "float32"),
        (lambda: torch.arange(2).clamp(min=0.5), "float32"),
        (lambda: (torch.ones(2) > 0).sum(), "int64"),
        (lambda: torch.ones(2) * 1j, "complex64"),
        (lambda: torch.ones(2).double() * torch.tensor(1j), "complex128"),
        (lambda: torch.ones(2, dtype=torch.cdouble).abs(), "float64"),
        (
            lambda: torch.ones(()).sigmoid().mean().clamp(0.25).sub(torch.ones(()), alpha=2),
            "float32",
        ),
        (lambda: torch.tensor([True]), "bool"),
    ],
)
def test_types_are_promoted_as_in_pytorch(compute, expected):
    assert str(compute().dtype).endswith(expected)


@pytest.mark.parametrize(
    ("attempt", "error"),
    [
        (lambda x: x + x.t(), RuntimeError),
        (lambda x: x @ x, RuntimeError),
        (lambda x: x @ x.t().double(), RuntimeError),
        (lambda x: x.view(4), RuntimeError),
        (lambda x: x.t().view(6), RuntimeError),
        (lambda x: x.expand(2, 4), RuntimeError),
        (lambda x: x[0].add_(x), RuntimeError),
        (lambda x: x.long().mul_(0.5), RuntimeError),
        (lambda x: x[0].expand(2, 3).add_(1), RuntimeError),
        (lambda x: x[0, 1:].add_(x[0, :2]), RuntimeError),
        (lambda x: (x > 0) - (x > 1), RuntimeError),
        (lambda x: x.dot(x.t()), RuntimeError),
        (lambda x: x[0].mm(x[0]), RuntimeError),
        (lambda x: x.maximum(1.0), TypeError),
        (lambda x: x.item(), RuntimeError),
        (lambda x: x[2], IndexError),
        (lambda x: x[0, 0, 0], IndexError),
        (lambda x: x[x], IndexError),
        (lambda x: x.sum(2), IndexError),
        (lambda x: x[::-1], ValueError),
        (lambda x: x + "1", TypeError),
    ],
)
def test_bad_arguments_raise_pytorchs_exception_and_change_nothing(attempt, error):
    x = matrix()
    with pytest.raises(error):
        attempt(x)
    assert x.tolist() == matrix().tolist()
    assert x._version == 0


def test_a_seed_repeats_the_random_numbers():
    torch.manual_seed(3)
    first, second = torch.randn(4).tolist(), torch.randn(4).tolist()
    torch.manual_seed(3)
    assert torch.randn(4).tolist() == first != second


@pytest.mark.parametrize("length", [65, 131])
def test_long_products_have_the_values_of_numpy_and_a_gradient_at_a_zero(length):
    values = np.linspace(0.9, 1.1, 2 * length).reshape(2, length)
    values[0, 7] = 0.0
    x = torch.tensor(values.tolist(), dtype=torch.float64, requires_grad=True)
    assert np.allclose(x.cumprod(-1).tolist(), values.cumprod(-1))
    assert np.allclose(x.prod(1).tolist(), values.prod(1))
    x.prod(1)[0].backward()
    assert x.grad[0, 7].item() == pytest.approx(np.delete(values[0], 7).prod())
