"""`check` finds each kind of fault, and says where it is and what may cause it."""

import re

import pytest
import torch
from torch import nn

from conformance import check
from tests.checking.functions import function, numbers, only_float32

X, Y = numbers(3, 4), numbers(3, 4, seed=1)


class OnCtx(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x, scale):
        ctx.scale = scale
        return x * scale

    @staticmethod
    def backward(ctx, grad):
        return grad * ctx.scale, None


class WrongTest(torch.autograd.Function):
    @staticmethod
    def forward(ctx, low, high):
        return low + 2 * high

    @staticmethod
    def backward(ctx, grad):
        return (grad, 2 * grad) if ctx.needs_input_grad[0] else (None, None)


class NotDirty(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        return x.mul_(2).clone()

    @staticmethod
    def backward(ctx, grad):
        return 2 * grad


@torch.library.custom_op("checking::thrice", mutates_args=())
def thrice(x: torch.Tensor) -> torch.Tensor:
    return 2 * x


thrice.register_autograd(lambda ctx, grad: 3 * grad)


class Scaled(nn.Module):
    def __init__(self):
        super().__init__()
        self.inner = nn.Linear(4, 2)

    def forward(self, x):
        bias = function(torch.clone, lambda g, b: g / 2).apply(self.inner.bias)
        return nn.functional.linear(x, self.inner.weight, bias)


def squared(backward, **more):
    return function(lambda x: x * x, backward, **more).apply


def flat_gradient(grad, x):
    return 2 * x * grad.as_strided(grad.shape, (4, 1)) if grad.stride(0) == 1 else 2 * x * grad


def raw(x):
    return x.as_strided(x.shape, (12, 4, 1)) if x.stride() == (1, 8, 2) else x


softplus = function(nn.functional.softplus, lambda g, x: g * x.exp() / (1 + x.exp())).apply
unmasked = function(lambda x: x.clamp(-9, 9), lambda g, x: g).apply
product = function(torch.mul, lambda g, x, y: (g * y, None)).apply
rms = function(lambda x: x / x.norm(), lambda g, x: g / x.norm()).apply
FAULTS = {
    "factor": (squared(lambda g, x: 3 * x * g), (X,), "gradient", "is 1.5 times"),
    "sign": (squared(lambda g, x: -2 * x * g), (X,), "gradient", "the sign is wrong"),
    "term": (rms, (X,), "gradient", "a missing or wrong term"),
    "none": (product, (X, Y), "gradient", r"args\[1\]\[\d, \d\]: observed None"),
    "ignored": (squared(lambda g, x: 2 * x), (X,), "gradient", "ignores the incoming"),
    "detached": (lambda x: x.detach().sin(), (X,), "gradient", "does not require grad"),
    "raises": (squared(lambda g, x: (g, g)), (X,), "gradient", "incorrect number of gradients"),
    "alone": (WrongTest, (X, Y), "gradient", r"alone at high.*observed None"),
    "zeros": (squared(lambda g, x: g * x.abs()), (torch.zeros(20) - 1,), "gradient", "-2"),
    "kink": (function(torch.relu, lambda g, x: g * 2 * (x > 0)), (0 * X,), "gradient", "moved"),
    "nan-at-kink": (lambda x: x.pow(2).sum().sqrt(), (0 * X[0],), "subgradient", "observed nan"),
    "on-ctx": (OnCtx.apply, (X, Y.detach()), "mutation", r"changing scale \(args\[1\]\)"),
    "not-dirty": (NotDirty.apply, (X,), "gradient", "without ctx.mark_dirty"),
    "writes": (squared(lambda g, x: g.mul_(2) * x), (X,), "read-only", "gradient of output"),
    "second": (squared(lambda g, x: 2 * x.detach() * g), (X,), "second-order", "once_diff"),
    "tangent": (squared(lambda g, x: 2 * x * g, jvp=lambda c, t: t), (X,), "forward-mode", "jvp"),
    "incoming": (squared(flat_gradient), (X,), "incoming-layout", "contiguous"),
    "view": (squared(lambda g, x: 2 * x * g.view(-1).view(3, 4)), (X,), "incoming-layout", "view"),
    "given-strides": (
        squared(lambda g, x: 2 * raw(x) * g),
        (numbers(3, 4, 2).permute(2, 0, 1),),
        "layout",
        "given inputs",
    ),
    "overflow": (softplus, (X,), "float32", r"times \d+, .*observed nan"),
    "overflow-16": (softplus, (X.half(),), "float16", "observed nan"),
    "saturation": (unmasked, (X,), "gradient", "a mask is missing"),
    "conjugate": (
        squared(lambda g, x: 2 * x * g),
        (numbers(3, dtype=torch.complex64),),
        "complex",
        "conjugates",
    ),
    "operator": (thrice, (X,), "gradient", r"d output\[.*observed 3, right 2"),
    "parameter": (Scaled(), (X,), "gradient", r"inner.bias\[\d\]: observed 0.5, right 1"),
    "nested": (
        lambda inputs: {"a": None, "b": (3, squared(lambda g, x: x * g)(inputs["k"][1]))},
        ({"k": [7, X]},),
        "gradient",
        r"d outputs\['b'\]\[1\].* / d inputs\['k'\]\[1\]",
    ),
    "transposed": (function(torch.clone, lambda g, x: g.T), (torch.eye(3),), "gradient", "right"),
    "dwarfed": (
        function(lambda x, y: 1e5 * x + 1e-3 * y, lambda g, x, y: (1e5 * g, 2e-3 * g)),
        (X, Y),
        "gradient",
        "is 2 times",
    ),
    "new-mask": (
        function(lambda x: x * torch.rand(3, 4), lambda g, x: g * torch.rand(3, 4)),
        (X,),
        "gradient",
        "It is random",
    ),
}


@pytest.mark.parametrize(("fn", "args", "law", "words"), FAULTS.values(), ids=FAULTS)
def test_a_fault_refutes_its_law_in_ten_lines(fn, args, law, words):
    with pytest.raises(AssertionError) as failure:
        check(fn, args)
    text, verdicts = str(failure.value), failure.value.result.verdicts
    assert verdicts[law] == "refuted", text
    assert re.search(words, text), text
    assert len(text.splitlines()) <= 10
    assert "error" not in verdicts.values()


def test_the_numbers_are_an_entry_of_the_jacobian():
    result = check(squared(lambda g, x: 3 * x * g), (torch.tensor([5.0]),), raise_exception=False)
    assert not result
    assert "d output[0] / d args[0][0]: observed 15, right 10" in str(result)


@pytest.mark.parametrize(("guard", "factor"), [(torch.clone, 1.01), (only_float32, 1.1)])
def test_one_wrong_element_among_many_is_named_within_a_thousand_calls(guard, factor):
    calls, x = [], numbers(250, 400)

    def backward(grad, x):
        found = grad * x.cos()
        found[173, 21] *= factor
        return found

    sine = function(lambda x: calls.append(1) or guard(x).sin(), backward)
    with torch.no_grad():
        x[173, 21] = 0.4
    result = check(sine, (x,), raise_exception=False)
    assert "d output[173, 21] / d args[0][173, 21]" in str(result)
    assert len(calls) == result.calls <= 1000


def test_many_inputs_take_no_more_calls_and_leave_no_law_out():
    def total(tensors):
        return torch.stack([*tensors[:-2], WrongTest.apply(*tensors[-2:])]).sin()

    result = check(total, ([torch.ones(1) for _ in range(130)],), raise_exception=False)
    assert "alone at tensors[129]" in str(result)
    assert result.calls <= 1000 and "skipped" not in result.verdicts.values()


def test_order_and_wrt_choose_what_is_checked():
    assert check(squared(lambda g, x: 2 * x.detach() * g), (X,), order=1)
    for wrt in (0, [X], "args[0]", (-2,)):
        assert check(product, (X, Y), wrt=wrt)
    assert not check(product, (X, Y.detach()), wrt=1, raise_exception=False)
    assert check(Scaled(), (X,), wrt=["x", "inner.weight"])
    second = function(torch.cos, lambda g, x: -g * x.detach().sin()).apply
    sine = function(torch.sin, lambda g, x: g * second(x))
    assert check(sine, (X,))
    assert check(sine, (X,), order=3, raise_exception=False).verdicts["third-order"] == "refuted"
