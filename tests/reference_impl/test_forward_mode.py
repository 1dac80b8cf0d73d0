"""The corners of forward mode that the claims leave open."""

import weakref

import pytest

import reference_impl as torch

forward_ad = torch.autograd.forward_ad


@pytest.fixture
def dual():
    with forward_ad.dual_level():
        yield forward_ad.make_dual(torch.tensor([2.0, 5.0]), torch.tensor([3.0, 7.0]))


def tangent(x):
    return forward_ad.unpack_dual(x).tangent


def test_a_long_chain_of_views_finds_its_tangent_without_recursion(dual):
    base = view = torch.zeros(2)
    for _ in range(2000):
        view = view[:]
    base.copy_(dual)
    assert tangent(view).tolist() == [3.0, 7.0]


def test_a_tangent_costs_the_same_however_long_the_graph_behind_it(dual, monkeypatch):
    weight = torch.ones(2, requires_grad=True)
    for _ in range(100):
        weight = weight.sin()
    sizes, parents = [], torch.engine._parents
    monkeypatch.setattr(
        torch.engine, "_parents", lambda *args: sizes.append(len(found := parents(*args))) or found
    )
    dual * weight
    assert 0 < max(sizes) < 5


def test_computing_a_tangent_runs_none_of_the_users_hooks(dual):
    weight, seen = torch.ones(2, requires_grad=True), []
    weight.register_hook(seen.append)
    assert tangent(dual * weight).tolist() == [3.0, 7.0]
    assert (seen, weight.grad) == ([], None)


def test_closing_the_level_frees_the_tangents_that_a_graph_has_saved():
    with forward_ad.dual_level():
        y = forward_ad.make_dual(torch.ones(2, requires_grad=True), torch.ones(2)).exp()
        memory = weakref.ref(tangent(y))
    assert memory() is None
    assert y.grad_fn is not None


def test_an_inference_tensor_can_scale_a_dual(dual):
    with torch.inference_mode():
        factor = torch.tensor([10.0, 100.0])
    assert tangent(dual * factor).tolist() == [30.0, 700.0]


def test_a_tangent_has_the_strides_of_a_primal_with_gaps(dual):
    gappy = forward_ad.make_dual(torch.zeros(6)[::3], torch.tensor([3.0, 7.0]))
    assert (tangent(gappy).stride(), tangent(gappy).tolist()) == ((3,), [3.0, 7.0])


def test_a_tensor_without_elements_has_a_tangent_without_elements(dual):
    empty = dual[:0].outer(dual).exp()
    assert (tangent(empty).shape, tangent(empty.sum()).item()) == ((0, 2), 0.0)


def test_the_forward_jacobian_sees_through_no_grad():
    jacobian = torch.autograd.functional.jacobian
    square = torch.no_grad()(lambda x: x * x)
    matrix = jacobian(square, torch.tensor([2.0, 5.0]), vectorize=True, strategy="forward-mode")
    assert matrix.tolist() == [[4.0, 0.0], [0.0, 10.0]]
