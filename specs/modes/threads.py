"""Each thread has its own grad mode.

One barrier holds a thread back until the other has switched modes. The second keeps that switch in
force until the observation is made, so a flag shared by the whole process cannot slip through.
"""

from __future__ import annotations

import threading
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from typing import Any, Callable

from conformance import Torch, claim, expect


@claim(
    "threads.main-to-worker",
    docs=("torch.no_grad", "torch.enable_grad", "torch.set_grad_enabled"),
    cases={
        "no-grad": {"mode": lambda torch: torch.no_grad(), "inner": False},
        "enable-grad": {"mode": lambda torch: torch.enable_grad(), "inner": True},
        "set-false": {"mode": lambda torch: torch.set_grad_enabled(False), "inner": False},
        "set-true": {"mode": lambda torch: torch.set_grad_enabled(True), "inner": True},
    },
)
def block_does_not_reach_a_running_worker(
    torch: Torch, mode: Callable[[Torch], Any], inner: bool
) -> None:
    """A block entered in one thread leaves the mode of a worker that is already running alone."""
    x = torch.tensor([2.0, 5.0], requires_grad=True)
    barrier = threading.Barrier(2, timeout=5)
    tracked = {}

    def work() -> None:
        with torch.set_grad_enabled(not inner):
            barrier.wait()  # The worker has set its mode.
            barrier.wait()  # The main thread is in its block.
            tracked["worker"] = (x * 3).requires_grad
            barrier.wait()

    worker = threading.Thread(target=work)
    with torch.set_grad_enabled(not inner):
        worker.start()
        barrier.wait()
        with mode(torch):
            tracked["main"] = (x * 3).requires_grad
            barrier.wait()
            barrier.wait()
        worker.join()
    expect(tracked, {"main": inner, "worker": not inner})


@claim(
    "threads.worker-to-main",
    docs=("torch.no_grad", "torch.enable_grad", "torch.set_grad_enabled"),
    cases={
        "no-grad": {"mode": lambda torch: torch.no_grad(), "inner": False},
        "enable-grad": {"mode": lambda torch: torch.enable_grad(), "inner": True},
        "set-false": {"mode": lambda torch: torch.set_grad_enabled(False), "inner": False},
        "set-true": {"mode": lambda torch: torch.set_grad_enabled(True), "inner": True},
    },
)
def workers_block_does_not_reach_its_parent(
    torch: Torch, mode: Callable[[Torch], Any], inner: bool
) -> None:
    """A block entered in a worker leaves the mode of the thread that started it alone."""
    x = torch.tensor([2.0, 5.0], requires_grad=True)
    entered, observed = threading.Barrier(2, timeout=5), threading.Barrier(2, timeout=5)
    tracked = {}

    def work() -> None:
        with mode(torch):
            tracked["worker"] = (x * 3).requires_grad
            entered.wait()
            observed.wait()

    worker = threading.Thread(target=work)
    with torch.set_grad_enabled(not inner):
        worker.start()
        entered.wait()
        tracked["main"] = (x * 3).requires_grad
        observed.wait()
        worker.join()
    expect(tracked, {"main": not inner, "worker": inner})


@claim(
    "threads.started-inside",
    docs=("torch.no_grad", "torch.set_grad_enabled"),
    cases={
        "no-grad": {"mode": lambda torch: torch.no_grad()},
        "set-false": {"mode": lambda torch: torch.set_grad_enabled(False)},
    },
)
def new_thread_starts_with_grad_on(torch: Torch, mode: Callable[[Torch], Any]) -> None:
    """A thread started while grad mode is off does not inherit that, and records as usual."""
    x = torch.tensor([2.0, 5.0], requires_grad=True)

    def work() -> None:
        expect(torch.is_grad_enabled(), True)
        (x * x).sum().backward()

    with mode(torch):
        worker = threading.Thread(target=work)
        worker.start()
        worker.join()
        expect((x * 3).requires_grad, False)
    expect(x.grad, [4.0, 10.0])


@claim(
    "threads.function",
    docs="torch.set_grad_enabled",
    cases={"off": {"enabled": False}, "on": {"enabled": True}},
)
def plain_call_stays_in_its_thread(torch: Torch, enabled: bool) -> None:
    """A set_grad_enabled() call that a worker never undoes changes that worker alone."""
    x = torch.tensor([2.0, 5.0], requires_grad=True)
    switched, observed = threading.Barrier(2, timeout=5), threading.Barrier(2, timeout=5)
    tracked = {}

    def work() -> None:
        torch.set_grad_enabled(enabled)
        switched.wait()
        observed.wait()
        tracked["worker"] = (x * 3).requires_grad

    worker = threading.Thread(target=work)
    with torch.set_grad_enabled(not enabled):
        worker.start()
        switched.wait()
        tracked["main"] = (x * 3).requires_grad
        observed.wait()
        worker.join()
        tracked["main, afterwards"] = (x * 3).requires_grad
    expect(tracked, {"worker": enabled, "main": not enabled, "main, afterwards": not enabled})


@claim("threads.successor", docs="torch.set_grad_enabled")
def mode_ends_with_its_thread(torch: Torch) -> None:
    """A thread that ends with grad mode off does not pass that on to the next thread."""
    at_start = []

    def work() -> None:
        at_start.append(torch.is_grad_enabled())
        torch.set_grad_enabled(False)

    with torch.enable_grad():
        for _ in range(3):
            worker = threading.Thread(target=work)
            worker.start()
            worker.join()
    expect(at_start, [True, True, True])


@claim("threads.pool-ignores-submitter", docs="torch.no_grad")
def task_does_not_take_the_submitters_mode(torch: Torch) -> None:
    """A task submitted to a thread pool under no_grad is still recorded."""
    x = torch.tensor([2.0, 5.0], requires_grad=True)
    with ThreadPoolExecutor(max_workers=1) as pool:
        with torch.no_grad():
            on_new_thread = pool.submit(lambda: x * 3).result()
            on_reused_thread = pool.submit(lambda: x * 4).result()
            here = x * 5
    expect([on_new_thread.requires_grad, on_reused_thread.requires_grad], [True, True])
    expect(here.requires_grad, False)


@claim("threads.pool-keeps-plain-call", docs="torch.set_grad_enabled")
def reused_thread_keeps_its_mode(torch: Torch) -> None:
    """set_grad_enabled(False) in one pool task stays in force for that thread's next task."""
    x = torch.tensor([2.0, 5.0], requires_grad=True)
    with torch.enable_grad(), ThreadPoolExecutor(max_workers=1) as pool:
        pool.submit(torch.set_grad_enabled, False).result()
        expect((x * 3).requires_grad, True)
        with torch.enable_grad():
            expect(pool.submit(lambda: x * 3).result().requires_grad, False)


@claim("threads.pool-after-failure", docs="torch.no_grad")
def failed_task_leaves_no_mode_behind(torch: Torch) -> None:
    """A pool task that raises inside no_grad leaves its thread recording for the next task."""
    x = torch.tensor([2.0, 5.0], requires_grad=True)

    def fail() -> None:
        with torch.no_grad():
            raise ValueError((x * 3).requires_grad)

    with torch.no_grad(), ThreadPoolExecutor(max_workers=1) as pool:
        expect(repr(pool.submit(fail).exception()), "ValueError(False)")
        expect(pool.submit(lambda: x * 3).result().requires_grad, True)


@claim("threads.overlapping-blocks", docs="torch.no_grad")
def blocks_may_end_in_any_order(torch: Torch) -> None:
    """When two threads' no_grad blocks overlap, the end of one does not end the other."""
    barrier = threading.Barrier(2, timeout=5)
    enabled = {}

    def work() -> None:
        with torch.no_grad():
            barrier.wait()  # Both threads are in their blocks.
            barrier.wait()  # The main thread has left its block.
            enabled["worker, inside"] = torch.is_grad_enabled()
        enabled["worker, after"] = torch.is_grad_enabled()

    worker = threading.Thread(target=work)
    with torch.no_grad():
        worker.start()
        barrier.wait()
    barrier.wait()
    worker.join()
    expect(enabled, {"worker, inside": False, "worker, after": True})
    expect(torch.is_grad_enabled(), True)


@claim(
    "threads.shared-decorator",
    docs=("torch.no_grad", "torch.enable_grad"),
    cases={
        "no-grad": {"mode": lambda torch: torch.no_grad(), "inner": False},
        "enable-grad": {"mode": lambda torch: torch.enable_grad(), "inner": True},
    },
)
def each_caller_gets_its_own_mode_back(
    torch: Torch, mode: Callable[[Torch], Any], inner: bool
) -> None:
    """Two threads inside one decorated function each return to the mode that they came from."""
    entered, observed = threading.Barrier(2, timeout=5), threading.Barrier(2, timeout=5)

    @mode(torch)
    def run(pause: bool) -> Any:
        if pause:
            entered.wait()
            observed.wait()
        return torch.is_grad_enabled()

    def work() -> list[bool]:
        with torch.set_grad_enabled(False):
            return [run(pause=True), torch.is_grad_enabled()]

    with ThreadPoolExecutor(max_workers=1) as pool:
        worker = pool.submit(work)
        entered.wait()
        expect([run(pause=False), torch.is_grad_enabled()], [inner, True])
        observed.wait()
        expect(worker.result(), [inner, False])


@claim("threads.generator", docs="torch.no_grad")
def decorated_generator_may_change_threads(torch: Torch) -> None:
    """A no_grad generator keeps its mode in whichever thread resumes it, for that step only."""
    x = torch.tensor([2.0, 5.0], requires_grad=True)

    @torch.no_grad()
    def multiples() -> Any:
        yield x * 3
        yield x * 4

    generator = multiples()
    expect(next(generator).requires_grad, False)
    with ThreadPoolExecutor(max_workers=1) as pool:
        expect(pool.submit(next, generator).result().requires_grad, False)
        expect(pool.submit(torch.is_grad_enabled).result(), True)
    generator.close()
    expect(torch.is_grad_enabled(), True)


@claim("threads.not-a-context-variable", docs="torch.no_grad")
def mode_belongs_to_the_thread(torch: Torch) -> None:
    """The mode stays with the thread, and does not travel with a contextvars context."""
    copied_outside = copy_context()
    with torch.no_grad():
        copied_inside = copy_context()
        expect(copied_outside.run(torch.is_grad_enabled), False)
        with ThreadPoolExecutor(max_workers=1) as pool:
            expect(pool.submit(copied_inside.run, torch.is_grad_enabled).result(), True)


@claim("threads.inference-mode-to-worker", docs="torch.inference_mode")
def inference_mode_does_not_reach_a_worker(torch: Torch) -> None:
    """While one thread is in inference mode, another records and makes ordinary tensors."""
    x = torch.tensor([2.0, 5.0], requires_grad=True)
    with torch.inference_mode(), ThreadPoolExecutor(max_workers=1) as pool:
        expect(pool.submit(torch.is_inference_mode_enabled).result(), False)
        there = pool.submit(lambda: x * 3).result()
        here = x * 3
    expect([there.requires_grad, there.is_inference()], [True, False])
    expect([here.requires_grad, here.is_inference()], [False, True])


@claim("threads.inference-mode-to-main", docs="torch.inference_mode")
def workers_inference_mode_stays_there(torch: Torch) -> None:
    """A worker's inference mode does not affect the thread that started it."""
    x = torch.tensor([2.0, 5.0], requires_grad=True)
    inference_mode = torch.inference_mode()
    entered, observed = threading.Barrier(2, timeout=5), threading.Barrier(2, timeout=5)
    results = {}

    def work() -> None:
        with inference_mode:
            results["worker"] = x * 3
            entered.wait()
            observed.wait()

    worker = threading.Thread(target=work)
    worker.start()
    entered.wait()
    results["main"] = x * 3
    observed.wait()
    worker.join()
    expect([results["main"].requires_grad, results["main"].is_inference()], [True, False])
    expect([results["worker"].requires_grad, results["worker"].is_inference()], [False, True])


@claim("threads.multithreading-switch", docs="torch.autograd.set_multithreading_enabled")
def multithreading_switch_stays_in_its_thread(torch: Torch) -> None:
    """Switching multithreaded backward off in one thread leaves it on in another."""
    with torch.autograd.set_multithreading_enabled(False):
        expect(torch.autograd.is_multithreading_enabled(), False)
        with ThreadPoolExecutor(max_workers=1) as pool:
            expect(pool.submit(torch.autograd.is_multithreading_enabled).result(), True)


@claim("threads.layout-policy", docs="torch.autograd.enforce_grad_layout_policy")
def layout_policy_stays_in_its_thread(torch: Torch) -> None:
    """Relaxing the gradient layout policy in one thread leaves it enforced in another."""

    def gradient_strides() -> Any:
        leaf = torch.zeros(2, 3, requires_grad=True)
        (leaf * torch.ones(3, 2).t()).sum().backward()
        return leaf.grad.stride()

    with torch.autograd.enforce_grad_layout_policy(False):
        expect(gradient_strides(), (1, 2))
        with ThreadPoolExecutor(max_workers=1) as pool:
            expect(pool.submit(gradient_strides).result(), (3, 1))
