"""Anomaly mode: NaN checks and forward tracebacks during backward."""

from __future__ import annotations

import os
import sys
import tempfile
import warnings
from concurrent.futures import ThreadPoolExecutor
from math import inf, nan
from typing import Any

from conformance import Torch, claim, expect, raises, warns

DETECT = "torch.autograd.detect_anomaly"
SET_DETECT = "torch.autograd.set_detect_anomaly"


@claim("anomaly.nan-raises", docs=DETECT)
def nan_in_backward_raises(torch: Torch) -> None:
    """Inside detect_anomaly(), and only there, a backward step that yields a NaN raises."""
    x = torch.tensor([4.0, -1.0], requires_grad=True)
    with torch.autograd.detect_anomaly():
        y = x.sqrt().sum()
        with raises(RuntimeError, like="nan"):
            y.backward()
    expect(x.grad, None)
    x.sqrt().sum().backward()
    expect(x.grad, [0.25, nan])


@claim("anomaly.every-gradient", docs=DETECT, cases={"first": {"bad": 0}, "second": {"bad": 1}})
def each_gradient_of_a_step_is_checked(torch: Torch, bad: int) -> None:
    """The NaN check covers each gradient that a custom backward returns, under grad() too."""

    class Add(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, a: Any, b: Any, factors: list[float]) -> Any:
            ctx.factors = factors
            return a + b

        @staticmethod
        def backward(ctx: Any, grad: Any) -> Any:
            return grad * ctx.factors[0], grad * ctx.factors[1], None

    a = torch.tensor(2.0, requires_grad=True)
    b = torch.tensor(3.0, requires_grad=True)
    with torch.autograd.detect_anomaly():
        expect(torch.autograd.grad(Add.apply(a, b, [5.0, 7.0]), (a, b)), (5.0, 7.0))
        y = Add.apply(a, b, [nan if index == bad else 1.0 for index in (0, 1)])
        with raises(RuntimeError, like="nan"):
            torch.autograd.grad(y, (a, b))


@claim("anomaly.passing-nan", docs=DETECT)
def a_nan_that_is_masked_later_raises(torch: Torch) -> None:
    """A NaN between two backward steps raises although it would never reach a leaf."""
    x = torch.tensor([4.0, -1.0], requires_grad=True)
    (x.relu().sqrt() * torch.tensor([1.0, 0.0])).sum().backward()
    expect(x.grad, [0.25, 0.0])
    with torch.autograd.detect_anomaly():
        y = (x.relu().sqrt() * torch.tensor([1.0, 0.0])).sum()
        with raises(RuntimeError, like="nan"):
            y.backward()


@claim(
    "anomaly.only-backward-nan",
    docs=DETECT,
    cases={
        "infinite-gradient": {"function": lambda x: x.sqrt(), "gradient": [inf, 0.25]},
        "forward-nan": {"function": lambda x: x * 3 + nan, "gradient": [3.0, 3.0]},
    },
)
def other_oddities_pass(torch: Torch, function: Any, gradient: list[float]) -> None:
    """Anomaly mode lets an infinite gradient through, and a NaN that is only a forward value."""
    x = torch.tensor([0.0, 4.0], requires_grad=True)
    with torch.autograd.detect_anomaly():
        function(x).sum().backward()
    expect(x.grad, gradient)


@claim(
    "anomaly.nan-at-the-leaf",
    docs=(DETECT, SET_DETECT),
    cases={
        "sum": {"function": lambda x: x.sqrt() - x.sqrt(), "hook": lambda grad: None},
        "hook": {"function": lambda x: x * 3, "hook": lambda grad: grad * nan},
    },
)
def nan_made_at_a_leaf_is_not_seen(torch: Torch, function: Any, hook: Any) -> None:
    """A NaN that first arises as a leaf's gradients are summed, or in its hook, raises nothing."""
    x = torch.tensor([0.0], requires_grad=True)
    x.register_hook(hook)
    with torch.autograd.detect_anomaly():
        function(x).sum().backward()
    expect(x.grad, [nan])


@claim(
    "anomaly.check-nan",
    docs=(DETECT, SET_DETECT),
    cases={
        "detect-anomaly": {"name": "detect_anomaly", "arguments": ()},
        "set-detect-anomaly": {"name": "set_detect_anomaly", "arguments": (True,)},
    },
)
def check_nan_switches_the_nan_check(torch: Torch, name: str, arguments: Any) -> None:
    """check_nan=False lets a NaN through for the length of its block, and the mode stays on."""
    detect = getattr(torch.autograd, name)
    x = torch.tensor([4.0, -1.0], requires_grad=True)
    with detect(*arguments, check_nan=True):
        with detect(*arguments, check_nan=False):
            expect(torch.is_anomaly_enabled(), True)
            expect(torch.autograd.grad(x.sqrt().sum(), x), ([0.25, nan],))
        y = x.sqrt().sum()
        with raises(RuntimeError, like="nan"):
            y.backward()


@claim(
    "anomaly.forward-traceback",
    docs=DETECT,
    cases={"recorded-inside": {"recorded": True}, "recorded-outside": {"recorded": False}},
)
def a_failing_backward_names_its_forward_call(torch: Torch, recorded: bool) -> None:
    """A failing backward step shows its forward traceback, if forward ran in anomaly mode."""

    class Broken(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any) -> Any:
            return x * 2

        @staticmethod
        def backward(ctx: Any, grad: Any) -> Any:
            raise RuntimeError("no derivative today")

    def guilty_layer(x: Any) -> Any:
        return Broken.apply(x)

    with torch.autograd.set_detect_anomaly(recorded):
        y = guilty_layer(torch.tensor(2.0, requires_grad=True)) * 3
    # The docs name no channel, so a warning counts, and so does standard error.
    with tempfile.TemporaryFile("w+") as log, warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        stderr = os.dup(2)
        os.dup2(log.fileno(), 2)
        try:
            with torch.autograd.detect_anomaly(), raises(RuntimeError, like="no derivative today"):
                y.backward()
        finally:
            sys.stderr.flush()
            os.dup2(stderr, 2)
            os.close(stderr)
        log.seek(0)
        shown = log.read() + "".join(str(warning.message) for warning in caught)
    expect("guilty_layer" in shown, recorded)


@claim("anomaly.switch-as-context", docs=SET_DETECT)
def set_detect_anomaly_nests(torch: Torch) -> None:
    """As a context, set_detect_anomaly() turns detection on or off and then restores it."""
    x = torch.tensor([4.0, -1.0], requires_grad=True)
    with torch.autograd.set_detect_anomaly(True):
        with torch.autograd.set_detect_anomaly(False):
            expect(torch.autograd.grad(x.sqrt().sum(), x), ([0.25, nan],))
        y = x.sqrt().sum()
        with raises(RuntimeError, like="nan"):
            y.backward()
    expect(torch.is_anomaly_enabled(), False)


@claim("anomaly.switch-as-function", docs=SET_DETECT)
def set_detect_anomaly_acts_when_called(torch: Torch) -> None:
    """Called as a function, set_detect_anomaly() takes effect at once and until the next call."""
    x = torch.tensor([4.0, -1.0], requires_grad=True)
    torch.autograd.set_detect_anomaly(True)
    try:
        y = x.sqrt().sum()
        with raises(RuntimeError, like="nan"):
            y.backward()
    finally:
        torch.autograd.set_detect_anomaly(False)
    expect(torch.autograd.grad(x.sqrt().sum(), x), ([0.25, nan],))


@claim("anomaly.restores", docs=DETECT)
def detect_anomaly_restores_the_earlier_state(torch: Torch) -> None:
    """Leaving detect_anomaly(), even by an exception, restores the state from before it."""
    with torch.autograd.detect_anomaly():
        with torch.autograd.detect_anomaly():
            pass
        expect(torch.is_anomaly_enabled(), True)
    with raises(KeyError):
        with torch.autograd.detect_anomaly():
            raise KeyError
    expect(torch.is_anomaly_enabled(), False)


@claim("anomaly.process-wide", docs=SET_DETECT)
def anomaly_mode_holds_in_every_thread(torch: Torch) -> None:
    """Unlike grad mode, anomaly mode is shared by all threads."""
    with ThreadPoolExecutor(1) as pool:
        expect(pool.submit(torch.is_anomaly_enabled).result(), False)
        with torch.autograd.set_detect_anomaly(True):
            expect(pool.submit(torch.is_anomaly_enabled).result(), True)


@claim("anomaly.announced", docs=DETECT)
def detect_anomaly_warns_that_it_is_on(torch: Torch) -> None:
    """detect_anomaly() warns that it is meant only for debugging."""
    with warns(UserWarning, like="debug"):
        with torch.autograd.detect_anomaly():
            expect(torch.is_anomaly_enabled(), True)


@claim("anomaly.mode-of-the-backward-pass", docs=DETECT)
def the_nan_check_follows_the_mode_during_backward(torch: Torch) -> None:
    """A graph that was recorded in anomaly mode lets a NaN through once the mode has ended."""
    x = torch.tensor(-1.0, requires_grad=True)
    with torch.autograd.detect_anomaly():
        y = x.sqrt()
    y.backward()
    expect(x.grad, nan)


@claim("anomaly.batched-gradients", docs=("torch.autograd.detect_anomaly", "torch.autograd.grad"))
def a_batch_of_gradients_passes_the_check(torch: Torch) -> None:
    """Anomaly mode lets a batched backward pass with no NaN give its usual gradients."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)
    y, rows = x * x, torch.eye(2)
    (outside,) = torch.autograd.grad(y, x, rows, retain_graph=True, is_grads_batched=True)
    expect(outside, [[2.0, 0.0], [0.0, 4.0]])
    with torch.autograd.detect_anomaly():
        (inside,) = torch.autograd.grad(y, x, rows, is_grads_batched=True)
    expect(inside, [[2.0, 0.0], [0.0, 4.0]])
