"""The size and lifetime of graphs, and the corners that the claims leave open."""

import copy
import gc
import threading
import weakref

import pytest

import reference_impl as torch
from reference_impl.utils.checkpoint import checkpoint


@pytest.fixture
def x():
    return torch.tensor([2.0, 5.0], requires_grad=True)


@pytest.fixture
def without_the_cycle_collector():
    gc.disable()
    yield
    gc.enable()


class Double(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        result = x * 2
        ctx.save_for_backward(x, result)
        return result

    @staticmethod
    def backward(ctx, grad):
        return grad * ctx.saved_tensors[1] / ctx.saved_tensors[0]


class Block(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        ctx.mark_dirty(x)
        return x

    @staticmethod
    def backward(ctx, grad):
        return None


@pytest.mark.usefixtures("without_the_cycle_collector")
@pytest.mark.slow
def test_a_chain_of_100_000_operations_runs_backward_and_is_freed(x):
    y = x.clone()
    first = weakref.ref(y.grad_fn)
    for _ in range(100_000):
        y = -y
    y.sum().backward(retain_graph=True)
    assert x.grad.tolist() == [1.0, 1.0]
    del y
    assert first() is None


@pytest.mark.usefixtures("without_the_cycle_collector")
@pytest.mark.parametrize(
    "link",
    [
        lambda y: y * y,
        lambda y: y.tanh(),
        lambda y: y[:].clone(),
        lambda y: y[:1].tanh_()._base,
        lambda y: torch.stack(y.unbind()),
        Double.apply,
    ],
)
def test_a_graph_has_no_cycle_and_is_freed_without_recursion(x, link):
    y = x.clone()
    first = weakref.ref(y.grad_fn)
    for _ in range(1_500):
        y = link(y)
    del y
    assert first() is None


@pytest.mark.usefixtures("without_the_cycle_collector")
@pytest.mark.parametrize("use", [torch.sin, torch.norm, lambda y: y / y, Double.apply])
def test_backward_frees_what_was_saved(x, use):
    y = x * 3
    saved, loss = weakref.ref(y), use(y).sum()
    del y
    assert saved() is not None
    loss.backward()
    assert saved() is None


def test_backward_passes_nest_deeper_than_python_allows_calls_to(x):
    def nest(depth):
        y = x * 3
        if depth:
            y.register_hook(torch.enable_grad()(lambda grad: nest(depth - 1)))
        y.sum().backward()

    nest(499)
    assert x.grad.tolist() == [1500.0, 1500.0]


def test_a_deep_copy_of_a_leaf_has_a_gradient_and_a_graph_of_its_own(x):
    kept = (x * 3).sum()
    kept.backward(retain_graph=True)
    twin = copy.deepcopy(x)
    twin.sum().backward()
    assert (x.grad.tolist(), twin.grad.tolist()) == ([3.0, 3.0], [4.0, 4.0])
    with pytest.raises(RuntimeError, match="leaf"):
        copy.deepcopy(kept)


def test_passes_in_many_threads_lose_no_gradient(x):
    start = threading.Barrier(4)

    def work():
        start.wait()
        for _ in range(100):
            (x * 3).sum().backward()

    threads = [threading.Thread(target=work) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert x.grad.tolist() == [1200.0, 1200.0]


def test_a_failed_pass_restores_the_grad_mode_and_the_next_one_works(x):
    handle = x.register_hook(lambda grad: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        (x * 3).sum().backward()
    handle.remove()
    (x * 3).sum().backward()
    assert x.grad.tolist() == [3.0, 3.0]


def test_grad_never_shares_memory_with_the_callers_gradient(x):
    seed = torch.tensor([3.0, 7.0])
    x.view(2).backward(seed)
    x.sum().backward()
    assert (seed.tolist(), x.grad.tolist()) == ([3.0, 7.0], [4.0, 8.0])


def test_a_blocked_view_leaves_the_gradient_of_the_rest_of_its_base(x):
    y = x * 3
    Block.apply(y[:1])
    y.sum().backward()
    assert x.grad.tolist() == [0.0, 3.0]


def test_a_view_whose_base_came_to_require_grad_can_retain_its_gradient(x):
    base = torch.zeros(2)
    view = base[:1]
    base.add_(x)
    view.retain_grad()
    (view * 3).sum().backward()
    assert view.grad.tolist() == [3.0]


def test_a_post_accumulate_hook_runs_even_when_no_gradient_arrives(x):
    seen = []
    x.register_post_accumulate_grad_hook(lambda leaf: seen.append(leaf.grad))
    Block.apply(x.clone()).sum().backward()
    assert seen == [None]


def test_only_a_built_in_operation_minds_that_a_saved_tensor_was_detached(x):
    y = x.clone()
    custom, built_in = Double.apply(y), y.sin()
    y.detach_()
    assert torch.autograd.grad(custom.sum(), x)[0].tolist() == [2.0, 2.0]
    with pytest.raises(RuntimeError, match="detached"):
        built_in.sum().backward()


def test_an_inference_tensor_is_recorded_only_beside_a_normal_one():
    with torch.inference_mode():
        x = torch.tensor([2.0], requires_grad=True)
    recorded = [y.requires_grad for y in (-x, x + x, x + 1, 1 - x, x.clone(), x[[0]])]
    assert recorded == [False, False, True, True, True, True]


def test_a_small_network_learns():
    torch.manual_seed(0)
    model = torch.nn.Sequential(torch.nn.Linear(1, 8), torch.nn.ReLU(), torch.nn.Linear(8, 1))
    inputs = torch.arange(-4.0, 5.0).view(-1, 1) / 4
    for _ in range(300):
        model.zero_grad()
        loss = (model(inputs) - inputs.abs()).square().mean()
        loss.backward()
        with torch.no_grad():
            for parameter in model.parameters():
                parameter -= 0.2 * parameter.grad
    assert loss.item() < 1e-3


def test_gradcheck_excuses_a_detached_output_only_beside_a_differentiable_one(x):
    x = x.detach().double().requires_grad_()
    assert torch.autograd.gradcheck(lambda x: (x * x, x.detach() * 3), x)
    assert not torch.autograd.gradcheck(lambda x: x.detach() * 3, x, raise_exception=False)


def test_only_a_detached_alias_can_change_an_inference_tensor_outside_the_mode():
    with torch.inference_mode():
        frozen = torch.tensor([2.0])
    frozen.detach().add_(1)
    with pytest.raises(RuntimeError, match="inference"):
        frozen.detach()[0].add_(1)
    assert (frozen.tolist(), frozen.detach().is_inference()) == ([3.0], True)


def test_retain_grad_does_nothing_on_a_stale_view_made_under_no_grad(x):
    with torch.no_grad():
        view = x[:1]
        x.mul_(2)
    view.retain_grad()
    assert not view.retains_grad


@pytest.mark.parametrize(("requires_grad", "by_input"), [(True, [15.0]), (False, None)])
def test_a_module_hook_runs_once_whether_or_not_the_input_needs_a_gradient(requires_grad, by_input):
    layer, seen = torch.nn.Linear(1, 1), []
    torch.nn.init.constant_(layer.weight, 3)
    layer.register_full_backward_hook(lambda _, inputs, outputs: seen.append(inputs + outputs))
    (layer(torch.ones(1, requires_grad=requires_grad)) * 5).sum().backward()
    ((first, second),) = seen
    assert (None if first is None else first.tolist(), second.tolist()) == (by_input, [5.0])


def test_a_leaf_given_data_of_another_shape_gets_a_gradient_of_that_shape(x):
    old_graph = x * 2
    x.data = torch.ones(3)
    (x * 3).sum().backward()
    assert (x.grad.tolist(), old_graph.shape) == ([3.0, 3.0, 3.0], (2,))


def test_a_slice_keeps_the_graph_of_a_gradient_that_is_an_inference_tensor():
    x = torch.ones(2, requires_grad=True)
    with torch.inference_mode():
        gradient = torch.ones(1, requires_grad=True)
    (slope,) = torch.autograd.grad(x[1:], x, gradient, create_graph=True)
    assert (slope.tolist(), slope.requires_grad) == ([0.0, 1.0], True)


def test_a_view_made_under_no_grad_still_requires_grad_once_hooks_unpack_it():
    x = torch.ones(1, requires_grad=True)
    with torch.no_grad():
        view = x.view_as(x)
    with torch.autograd.graph.saved_tensors_hooks(torch.clone, lambda packed: packed):
        y = x * view
    (slope,) = torch.autograd.grad(y, x, create_graph=True)
    assert slope.requires_grad


def test_a_checkpoint_in_inference_mode_takes_a_stale_view_as_the_plain_call_does(x):
    with torch.inference_mode():
        view = x.view_as(x)
        x.mul_(2.0)
        with torch.enable_grad():
            y = checkpoint(torch.mul, x, view, use_reentrant=False)
    assert (y.tolist(), y.requires_grad) == ([16.0, 100.0], False)
