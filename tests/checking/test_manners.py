"""`check` leaves the user's state as it was, and refuses bad arguments clearly."""

import contextlib
import random
import subprocess
import sys

import numpy
import pytest
import torch
from torch import nn

from conformance import check
from tests.checking.functions import Square, numbers

X = numbers(3, 4)


def state_of(tensors, generator):
    return [
        *((id(each), each.tolist(), each._version, each.requires_grad) for each in tensors),
        *(each.grad is None or (id(each.grad), each.grad.tolist()) for each in tensors),
        *(each.tolist() for each in (torch.get_rng_state(), generator.get_state())),
        random.getstate(),
        numpy.random.get_state()[1].tolist(),
        numpy.random.get_state()[2],
    ]


@pytest.mark.parametrize("fails_at", [1, 30, None])
@pytest.mark.parametrize("is_captured", [False, True])
def test_nothing_of_the_users_changes_even_if_the_call_raises(fails_at, is_captured):
    x, scale, steps, generator = numbers(3, 4), numbers(4), torch.zeros(1), torch.Generator()
    calls = []

    class Model(nn.Sequential):
        def forward(self, x):
            calls.append(steps.add_(1))
            noise = torch.rand(4, generator=generator) + random.random() + numpy.random.rand()
            self.last = super().forward(x.mul_(scale)) * noise
            if len(calls) == fails_at:
                raise KeyboardInterrupt
            return self.last

    def state():
        return state_of([x, scale, steps, *model.parameters(), *model.buffers()], generator)

    model = Model(nn.Linear(4, 4), nn.BatchNorm1d(4), nn.Dropout())
    for each in (x, scale, model[0].weight):
        each.grad = torch.ones_like(each)
    before = state()
    with pytest.raises(KeyboardInterrupt) if fails_at else contextlib.nullcontext():
        check((lambda x: model(x)) if is_captured else model, (x,))
    assert state() == before
    assert not hasattr(model, "last")


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_it_works_in_any_grad_mode_and_leaves_that_mode_on(mode):
    with mode():
        assert check(nn.Linear(4, 2), (torch.ones(4),)).verdicts["gradient"] == "holds"
        assert not torch.is_grad_enabled()


def test_a_cache_that_the_first_call_fills_stays_filled():
    cache = []

    def scaled(x):
        if not cache:
            cache.append(torch.from_numpy(numpy.zeros(4, "float32")).fill_(3))
        return x * cache[0]

    assert check(scaled, (X,)) and cache[0].tolist() == [3] * 4


def test_an_input_keeps_its_subclass_and_its_attributes():
    class Measured(torch.Tensor):
        def in_metres(self):
            return self * self.unit

    x = X.as_subclass(Measured)
    x.unit = 0.3
    assert check(lambda x: x.in_metres(), (x,)).verdicts["mutation"] == "holds"


def test_keyword_arguments_are_inputs_too():
    def scaled(x, *, by):
        return x * by["factor"].detach()

    result = check(scaled, (X,), {"by": {"factor": numbers(4)}}, raise_exception=False)
    assert "by['factor']" in str(result)


@pytest.mark.parametrize(
    ("fn", "args", "options", "kind", "words"),
    [
        (3, (X,), {}, TypeError, "fn must be a callable"),
        (nn.ReLU, (X,), {}, TypeError, "not the class ReLU"),
        (torch.sin, {"input": X}, {}, TypeError, "args must be a tuple"),
        (torch.sin, (X,), {"kwargs": [1]}, TypeError, "kwargs must be a dict"),
        (torch.neg, (torch.tensor([1]),), {}, ValueError, "no input to differentiate by"),
        (torch.sin, (X,), {"order": 0}, ValueError, "order must be"),
        (torch.sin, (X,), {"wrt": [1]}, ValueError, r"wrt has 1.*args\[0\]"),
        (torch.sin, (X,), {"wrt": []}, ValueError, "wrt is empty"),
        (torch.sin, (X,), {"wrt": 0.5}, TypeError, "positions, names and tensors"),
        (nn.LazyLinear(2), (X,), {}, ValueError, "call the module once"),
        (Square.apply, (X, X), {}, TypeError, "check called it once as given"),
    ],
)
def test_a_bad_argument_gets_an_error_that_names_it(fn, args, options, kind, words):
    with pytest.raises(kind, match=words):
        check(fn, args, **options)


def test_importing_check_does_not_import_torch():
    code = "import sys; from conformance import check; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
