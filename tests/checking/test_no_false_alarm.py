"""What is right passes, and what cannot be judged is left undecided with its reason."""

import itertools
import random
import warnings

import numpy
import pytest
import torch
from torch import nn
from torch.autograd.function import once_differentiable
from torch.utils.checkpoint import checkpoint

from conformance import check
from tests.checking.functions import Square, function, numbers, only_float32

pytestmark = pytest.mark.slow
X, W = numbers(3, 4), numbers(4, 4, seed=1).detach()


class Doubled(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        ctx.mark_dirty(x)
        return x.mul_(2)

    @staticmethod
    def backward(ctx, grad):
        return 2 * grad


class WithStatistic(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        mean = x.mean()
        ctx.mark_non_differentiable(mean)
        return 2 * x, mean, x.argmax()

    @staticmethod
    def backward(ctx, grad, *_):
        return 2 * grad


@torch.library.custom_op("checking::twice", mutates_args=())
def twice(x: torch.Tensor) -> torch.Tensor:
    return 2 * x


twice.register_autograd(lambda ctx, grad: 2 * grad)


class Leaky(nn.Module):
    memory = 0.0

    def forward(self, x):
        self.memory = 0.9 * self.memory + x
        return self.memory.tanh()


def contiguous(x):
    if not x.is_contiguous():
        raise ValueError("no")
    return x


def tied():
    first, second = nn.Linear(4, 4), nn.Linear(4, 4)
    second.weight = first.weight
    return nn.Sequential(first, nn.BatchNorm1d(4), nn.ReLU(inplace=True), nn.Dropout(), second)


def freeing(x):
    doubled = x + x
    x.untyped_storage().resize_(0)
    return doubled


def giving_up(x):
    if x.abs().max() < 10:
        return x.clone()
    warnings.warn("no convergence", stacklevel=1)
    return 0 * x


def force(x):
    return torch.autograd.grad(x.sin().sum(), x, create_graph=True)[0]


def by_numpy(grad, x):
    return grad * torch.from_numpy(numpy.cos(x.detach().numpy()))


RIGHT = {
    "function": (Square.apply, (X,)),
    "non-leaf": (Square.apply, ((2 * X).t(),)),
    "expanded": (Square.apply, (X[0].expand(2, 4),)),
    "scalar": (Square.apply, (torch.tensor(2.0),)),
    "half": (Square.apply, (X.half(),)),
    "bfloat16": (lambda x: x.softmax(-1), (X.bfloat16(),)),
    "mixed": (lambda x, w: x.float() @ w, (X.half(), W)),
    "complex": (lambda z: (z * z.conj()).abs() + z, (numbers(3, dtype=torch.complex64),)),
    "twice": (lambda a, b: a * b.sin() if a is b else None, (X, X)),
    "integers": (lambda x, i, n, s: x[i] * n, (X, torch.tensor([2, 0, 2]), 3, "text")),
    "partly-empty": (lambda x, e: torch.cat([x, e]), (X, numbers(0, 4))),
    "in-place": (Doubled.apply, (X,)),
    "no-result": (lambda x: x.mul_(2) is None, (X,)),
    "marked": (lambda x: WithStatistic.apply(x), (X,)),
    "operator": (twice, (X,)),
    "operator-by-name": (torch.ops.checking.twice, (X,)),
    "float32-only": (lambda x: only_float32(x).tanh(), (X,)),
    "captured": (lambda x: (x @ W).tanh(), (X,)),
    "rounds-inside": (lambda x: x * x.float().sigmoid().to(x.dtype), (X,)),
    "views-its-input": (lambda x: x.view(-1).sin(), (X,)),
    "through-numpy": (
        function(
            torch.clone, lambda g, x: torch.tensor(g.detach().numpy()), decorate=once_differentiable
        ),
        (X,),
    ),
    "own-check": (function(contiguous, lambda g, x: contiguous(g)), (X,)),
    "once": (function(torch.sin, by_numpy, decorate=once_differentiable), (X,)),
    "kink": (torch.relu, (torch.tensor([0.0, 1.0, -1.0]),)),
    "all-kinks": (torch.abs, (torch.zeros(40),)),
    "tie": (torch.median, (torch.ones(3),)),
    "flat": (torch.floor, (X,)),
    "nan": (torch.log, (torch.tensor([-1.0, 1.0, 2.0]),)),
    "module": (tied(), (X,)),
    "stateful": (Leaky(), (X,)),
    "sparse-gradient": (nn.Embedding(5, 2, sparse=True), (torch.tensor([1, 1, 4]),)),
    "padding": (nn.Embedding(3, 2, padding_idx=0), (torch.arange(3),)),
    "spectral-norm": (nn.utils.spectral_norm(nn.Linear(4, 4)), (X,)),
    "end-of-domain": (nn.BCELoss(), (torch.tensor([0.3, 0.6]), torch.tensor([0.0, 1.0]))),
    "one-triangle": (torch.linalg.cholesky, (W @ W.T + torch.eye(4),)),
    "frees-its-input": (freeing, (X,)),
    "gives-up-far-away": (function(giving_up, lambda g, x: g), (X,)),
    "recomputed": (lambda x, m: checkpoint(m, x, use_reentrant=False), (X, nn.Linear(4, 2))),
    "other-generators": (lambda x: x * random.random() * numpy.random.rand(), (X,)),
    "differentiates": (force, (X,)),
}


@pytest.mark.parametrize(("fn", "args"), RIGHT.values(), ids=RIGHT)
def test_a_right_derivative_passes(fn, args):
    assert next(iter(check(fn, args).verdicts.values())) == "holds"


def test_a_loud_refusal_is_unsupported_in_one_line():
    result = check(*RIGHT["once"])
    assert "  unsupported: second-order, forward-mode, func-grad, vmap\n" in f"{result}\n"


COUNT = itertools.count()
spike = function(lambda x: (x > 0).to(x.dtype), lambda g, x: g / (1 + x.abs()) ** 2).apply
UNDECIDED = {
    "counter": (lambda x: x * (2 + next(COUNT)), (X,), "random or stateful"),
    "noise": (function(torch.clone, lambda g, x: g + torch.rand(3, 4)), (X,), "backward is random"),
    "step": (spike, (X,), "surrogate=True"),
    "step-at-its-jump": (spike, (torch.zeros(3),), "surrogate=True"),
    "step-and-slope": (lambda x: (x.sin(), spike(x)), (X,), "surrogate=True"),
    "empty": (Square.apply, (numbers(0, 3),), "no floating-point number"),
    "indices": (torch.argmax, (X,), "no floating-point number"),
    "nan": (torch.log, (-torch.ones(2),), "no output is finite"),
    "no-backward": (lambda x: torch.igamma(x, x), (X.abs(),), "not implemented"),
}


@pytest.mark.parametrize(("fn", "args", "words"), UNDECIDED.values(), ids=UNDECIDED)
def test_what_cannot_be_judged_is_neither_blamed_nor_passed(fn, args, words):
    with pytest.raises(AssertionError, match=f"(?s)nothing was decided.*{words}") as failure:
        check(fn, args)
    assert "refuted" not in failure.value.result.verdicts.values()


def test_a_surrogate_keeps_the_laws_that_need_no_slope():
    verdicts = check(spike, (X,), surrogate=True).verdicts
    assert (verdicts["gradient"], verdicts["layout"]) == ("skipped", "holds")
    steep = function(torch.sign, lambda g, x: g * (-9 * x).exp() / (1 + (-9 * x).exp()) ** 2)
    result = check(steep, (X,), surrogate=True, raise_exception=False)
    assert not result and "observed nan, right a finite number" in str(result)
    assert not check(torch.detach, (X,), surrogate=True, raise_exception=False)
