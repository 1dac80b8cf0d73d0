"""Misuse of autograd's interface ends in an error that names the cause."""

import pytest

import reference_impl as torch

graph = torch.autograd.graph


def custom(forward, backward=None):
    members = {"forward": staticmethod(forward), "backward": staticmethod(backward)}
    return type("Custom", (torch.autograd.Function,), members).apply


def hook_returns(x, register, answer):
    y = x * 2
    register(x, y)(lambda *_: answer)
    y.sum().backward()


def hook_invents_a_gradient(x):
    used, unused = x.unbind()
    unused.register_hook(lambda grad: torch.ones(()))
    used.backward()


def changed_view_twice(x):
    y = x + 1
    y[0].add_(1)
    y.sum().backward()
    y.sum().backward()


def hooks_set_twice(x):
    saved = x.sin().grad_fn._raw_saved_self
    saved.register_hooks(torch.clone, torch.clone)
    saved.register_hooks(torch.clone, torch.clone)


def nested(outer, inner):
    with outer, inner:
        pass


def dirty_view_and_more(ctx, view):
    ctx.mark_dirty(view)
    return view.mul_(2), view * 3


def unpacked_twice(x):
    function = custom(
        lambda ctx, x: ctx.save_for_backward(x) or x * 2,
        lambda ctx, grad: ctx.saved_tensors[0] * ctx.saved_tensors[0],
    )
    torch.utils.checkpoint.checkpoint(function, x, use_reentrant=False).sum().backward()


@pytest.mark.parametrize(
    ("attempt", "error", "cause"),
    [
        (lambda x: x.sum().backward(1.0), TypeError, "Tensor or None"),
        (lambda x: x.sum().backward([1.0]), TypeError, "Tensor or None"),
        (lambda x: torch.autograd.grad(x.sum(), [1.0]), RuntimeError, "must be Tensors"),
        (lambda x: torch.set_grad_enabled(1), TypeError, "bool"),
        (lambda x: setattr(x, "requires_grad", 1), RuntimeError, "bool"),
        (lambda x: setattr(x, "grad", 1.0), TypeError, "tensor or None"),
        (lambda x: setattr(x, "grad", x), RuntimeError, "itself"),
        (lambda x: setattr(x, "data", [1.0]), TypeError, "must be a tensor"),
        (lambda x: setattr(x, "data", torch.arange(2)), RuntimeError, "floating point"),
        (lambda x: hook_returns(x, lambda x, y: y.grad_fn.register_hook, x), TypeError, "tuple"),
        (
            lambda x: hook_returns(x, lambda x, y: x.register_post_accumulate_grad_hook, x),
            RuntimeError,
            "must return None",
        ),
        (hook_invents_a_gradient, RuntimeError, "None gradient"),
        (changed_view_twice, RuntimeError, "second time"),
        (hooks_set_twice, RuntimeError, "only once"),
        (
            lambda x: nested(graph.save_on_cpu(), graph.disable_saved_tensors_hooks("not here")),
            RuntimeError,
            "not here",
        ),
        (
            lambda x: nested(*(graph.allow_mutation_on_saved_tensors() for _ in range(2))),
            RuntimeError,
            "nested",
        ),
        (lambda x: custom(dirty_view_and_more)(x.clone()[:1]), RuntimeError, "only one"),
        (
            lambda x: custom(lambda ctx, x: x.sum(), lambda ctx, grad: [grad])(x).backward(),
            RuntimeError,
            "Tensor or None",
        ),
        (unpacked_twice, RuntimeError, "already unpacked"),
    ],
)
def test_misuse_raises_an_error_that_names_its_cause(attempt, error, cause):
    with pytest.raises(error, match=cause):
        attempt(torch.tensor([2.0, 5.0], requires_grad=True))
