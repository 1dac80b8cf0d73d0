"""Backward passes that run in several threads at once."""

from __future__ import annotations

import threading
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from conformance import Torch, claim, expect, raises

NOTE = "notes/autograd"


@claim(
    "multithreading.concurrent",
    docs=NOTE,
    needs="cpu",
    cases={
        "backward": {"run": lambda torch, loss, x: loss.backward() or x.grad},
        "grad": {"run": lambda torch, loss, x: torch.autograd.grad(loss, x)[0]},
    },
)
def two_backward_passes_overlap(torch: Torch, run: Any) -> None:
    """Two threads can be inside their backward passes at once, and each gets its own result."""
    both_inside = threading.Barrier(2, timeout=2)

    def meet(grad: Any) -> None:
        both_inside.wait()

    def differentiate(value: float) -> Any:
        x = torch.tensor(value, requires_grad=True)
        square = x * x
        square.register_hook(meet)
        return run(torch, square * 5, x)

    with ThreadPoolExecutor(2) as pool:
        expect(list(pool.map(differentiate, [2.0, 3.0])), [20.0, 30.0])


@claim("multithreading.calling-thread", docs=NOTE, needs="cpu")
def the_caller_drives_its_backward_pass(torch: Torch) -> None:
    """On the CPU, backward runs in the thread that called it, wherever forward ran."""
    ran_in = []
    x = torch.tensor(2.0, requires_grad=True)
    x.register_hook(lambda grad: ran_in.append(threading.current_thread() is caller))
    caller: threading.Thread = threading.Thread(target=(x * 3).backward)
    caller.start()
    caller.join()
    expect(ran_in, [True])
    expect(x.grad, 3.0)


@claim("multithreading.shared-leaf", docs=NOTE, needs="cpu")
def no_threads_contribution_is_lost(torch: Torch) -> None:
    """Threads that share a leaf all add into its one .grad, and no addition is lost."""
    weight = torch.zeros(2, requires_grad=True)
    start = threading.Barrier(3, timeout=5)

    def train(factor: float) -> None:
        losses = [(weight * factor).sum() for _ in range(8)]
        start.wait()
        for loss in losses:
            loss.backward()

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(train, [1.0, 10.0, 100.0]))
    expect(weight.grad, [888.0, 888.0])


@claim(
    "multithreading.arrival-order",
    docs=NOTE,
    cases={
        "small-last": {"factors": [1e9, -1e9, 1.0], "total": 1.0},
        "small-first": {"factors": [1.0, 1e9, -1e9], "total": 0.0},
    },
)
def the_sum_depends_on_which_thread_is_first(torch: Torch, factors: Any, total: float) -> None:
    """Threads add into a shared .grad as they arrive, so rounding depends on their order."""
    weight = torch.tensor(2.0, requires_grad=True)
    for factor in factors:
        thread = threading.Thread(target=(weight * factor).backward)
        thread.start()
        thread.join()
    expect(weight.grad, total)


@claim("multithreading.grad-shares-nothing", docs=NOTE, needs="cpu")
def overlapping_grad_calls_do_not_mix(torch: Torch) -> None:
    """Overlapping autograd.grad() calls on one retained graph each return their own gradient."""
    both_inside = threading.Barrier(2, timeout=2)

    def meet(grad: Any) -> None:
        both_inside.wait()

    weight = torch.tensor(3.0, requires_grad=True)
    shared = weight * weight
    shared.register_hook(meet)

    def differentiate(factor: float) -> Any:
        return torch.autograd.grad(shared * factor + weight, weight, retain_graph=True)[0]

    with ThreadPoolExecutor(2) as pool:
        expect(list(pool.map(differentiate, [2.0, 5.0])), [13.0, 31.0])
    expect(weight.grad, None)


@claim("multithreading.shared-graph", docs=NOTE)
def one_thread_frees_a_shared_graph_for_all(torch: Torch) -> None:
    """After one thread's backward frees a shared part, another's raises and names retain_graph."""
    x = torch.tensor(3.0, requires_grad=True)
    shared = x * x
    with ThreadPoolExecutor(1) as pool:
        pool.submit(lambda: (shared * 2).backward(retain_graph=True)).result()
        pool.submit(lambda: (shared * 5).backward()).result()
    expect(x.grad, 42.0)
    with raises(RuntimeError, like="retain_graph"):
        (shared * 7).backward()


@claim("multithreading.python-function-not-locked", docs=NOTE, needs="cpu")
def a_python_backward_needs_its_own_lock(torch: Torch) -> None:
    """Two threads can run one Python node's backward at once, and so lose an update to its ctx."""
    both_have_read = threading.Barrier(2, timeout=2)

    class Counted(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any) -> Any:
            ctx.calls = 0
            return x.clone()

        @staticmethod
        def backward(ctx: Any, grad: Any) -> Any:
            calls = ctx.calls
            both_have_read.wait()
            ctx.calls = calls + 1
            return grad

    x = torch.tensor(3.0, requires_grad=True)
    shared = Counted.apply(x)

    def differentiate(factor: float) -> Any:
        return torch.autograd.grad(shared * factor, x, retain_graph=True)[0]

    with ThreadPoolExecutor(2) as pool:
        expect(list(pool.map(differentiate, [2.0, 5.0])), [2.0, 5.0])
    expect(shared.grad_fn.calls, 1)


@claim("multithreading.passes-keep-apart", docs=NOTE, needs="cpu")
def another_threads_pass_does_not_disturb_a_multi_grad_hook(torch: Torch) -> None:
    """A multi-grad hook collects its own pass's gradients while another thread is in backward."""
    entered, finished = threading.Barrier(2, timeout=5), threading.Barrier(2, timeout=5)

    def pause(grad: Any) -> None:
        entered.wait()
        finished.wait()

    def start_other(grad: Any) -> None:
        thread.start()
        entered.wait()

    other = torch.tensor(1.0, requires_grad=True)
    other.register_hook(pause)
    thread = threading.Thread(target=(other * 7).backward)
    x = torch.tensor(2.0, requires_grad=True)
    y = x * 3
    seen: list[Any] = []
    torch.autograd.graph.register_multi_grad_hook([x, y], seen.append)
    y.register_hook(start_other)
    (y * 5).backward()
    finished.wait()
    thread.join()
    expect([seen, other.grad], [[[15.0, 5.0]], 7.0])


@claim("multithreading.flag", docs="torch.autograd.is_multithreading_enabled")
def the_flag_follows_the_switch(torch: Torch) -> None:
    """is_multithreading_enabled() reports what set_multithreading_enabled() has set."""
    autograd = torch.autograd
    with autograd.set_multithreading_enabled(True):
        with autograd.set_multithreading_enabled(False):
            expect(autograd.is_multithreading_enabled(), False)
        expect(autograd.is_multithreading_enabled(), True)
