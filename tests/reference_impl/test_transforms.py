"""The transforms of `func`, against a plain loop and against derivatives worked out by hand."""

import itertools
import math

import numpy as np
import pytest

import reference_impl as torch

func, functional = torch.func, torch.autograd.functional


def changes_a_view(x):
    y = x * x
    y[0].mul_(x[1])
    return y.t()[1:].exp()


def assigns_by_index(x):
    y = x.clone()
    y[torch.tensor([1, 1]), torch.tensor([0, 2])] = x[0, :2].sin()
    return y


class Cube(torch.autograd.Function):
    generate_vmap_rule = True

    @staticmethod
    def forward(x):
        return x**3

    @staticmethod
    def setup_context(ctx, inputs, output):
        ctx.save_for_backward(*inputs)
        ctx.save_for_forward(*inputs)

    @staticmethod
    def backward(ctx, vector):
        return vector * 3 * ctx.saved_tensors[0] ** 2

    jvp = backward


FUNCTIONS = {
    "product": lambda x: (x @ x.t()).tanh(),
    "pieces": lambda x: torch.cat(x.split(1, 1)[::-1]) * x.unbind()[0],
    "reductions": lambda x: x.softmax(1).std(0) / x.amax() + x.sort(1).values.prod(0),
    "complex": lambda x: (torch.complex(x[0], x[1]) ** 2).abs(),
    "view": changes_a_view,
    "index": assigns_by_index,
    "custom": Cube.apply,
}
each_function = pytest.mark.parametrize("function", FUNCTIONS.values(), ids=FUNCTIONS)


def sample(*shape):
    return torch.tensor(np.random.default_rng(0).uniform(0.2, 1, shape))


def assert_close(found, expected):
    assert found.shape == expected.shape
    assert torch.allclose(found.detach(), expected.detach(), 1e-9, 1e-11)


@each_function
@pytest.mark.parametrize(
    "transform", [lambda f: f, func.jacrev, func.jacfwd], ids=["value", "jacrev", "jacfwd"]
)
def test_vmap_equals_the_loop(function, transform):
    x, mapped = sample(2, 2, 3), transform(function)
    assert_close(func.vmap(mapped, 1)(x), torch.stack([mapped(each) for each in x.unbind(1)]))


@each_function
@pytest.mark.parametrize("jacobian", [func.jacrev, func.jacfwd])
def test_a_jacobian_of_vmap_equals_the_one_from_a_pass_for_each_row(function, jacobian):
    x = sample(2, 2, 3)
    expected = functional.jacobian(lambda x: torch.stack([function(each) for each in x]), x)
    assert_close(jacobian(func.vmap(function))(x), expected)


@pytest.mark.slow
@each_function
def test_all_four_nestings_give_the_hessian_of_repeated_backward_passes(function):
    def scalar(x):
        return function(x).sin().sum()

    x = sample(2, 3)
    for outer, inner in itertools.product([func.jacrev, func.jacfwd], repeat=2):
        found = outer(inner(scalar))(x)
        assert_close(found, functional.hessian(scalar, x))
        assert not found.requires_grad


def push(function):
    return lambda x: func.jvp(function, (x,), (x.ones_like(),))[1]


@pytest.mark.parametrize("transforms", list(itertools.product([func.grad, push], repeat=3)))
def test_any_three_transforms_give_the_third_derivative(transforms):
    def function(x):
        return (x * 2).exp().mul(1).mul_(x)

    for transform in transforms:
        function = transform(function)
    assert function(torch.tensor(1.0).double()).item() == pytest.approx(20 * math.exp(2))


@pytest.mark.parametrize(("outer", "inner"), list(itertools.product([func.grad, push], repeat=2)))
def test_nested_transforms_keep_their_variables_apart(outer, inner):
    assert outer(lambda x: x * inner(lambda y: x + y)(x))(torch.tensor(3.0)).item() == 1


def test_a_gradient_stays_differentiable_by_a_captured_tensor():
    weight = torch.tensor(5.0, requires_grad=True)
    func.grad(lambda x: weight * x * x)(torch.tensor(3.0)).backward()
    assert weight.grad.item() == 6


def test_a_tangent_that_passes_through_grad_stays_differentiable():
    slope = func.grad(lambda x: x**3)
    by_tangent = func.grad(lambda t: func.jvp(slope, (torch.tensor(2.0),), (t,))[1])
    assert by_tangent(torch.tensor(1.0)).item() == 12


def test_an_empty_batch_gives_an_empty_result():
    assert func.vmap(lambda x: x.outer(x))(torch.ones(0, 2)).shape == (0, 2, 2)
    assert func.jacrev(lambda x: x[:0])(torch.ones(2)).shape == (0, 2)


@pytest.mark.parametrize(("randomness", "distinct"), [("same", 1), ("different", 4)])
def test_dropout_follows_the_randomness_of_vmap(randomness, distinct):
    torch.manual_seed(0)
    rows = func.vmap(torch.nn.functional.dropout, randomness=randomness)(torch.ones(4, 64))
    assert len({tuple(row) for row in rows.tolist()}) == distinct


def test_a_failed_transform_leaves_no_mode_behind():
    with pytest.raises(ZeroDivisionError):
        func.hessian(lambda x: 1 / 0)(torch.ones(2))
    x = torch.rand(2, requires_grad=True)
    with torch.autograd.forward_ad.dual_level():
        x.sum().backward()
    assert x.grad.tolist() == [1, 1]
