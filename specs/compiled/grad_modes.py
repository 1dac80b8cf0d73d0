"""Grad modes around a compiled region and inside it, and regions that several threads call."""

from __future__ import annotations

import threading
from typing import Any

from conformance import Torch, claim, compiled, expect, raises

BACKENDS: dict[str, Any] = {"eager": {"backend": None}, "aot_eager": {"backend": "aot_eager"}}
WITH_INDUCTOR = {**BACKENDS, "inductor": {"backend": "inductor"}}


@claim("compiled.no-grad-around", docs="torch.no_grad", cases=BACKENDS)
def no_grad_around(torch: Torch, backend: str | None) -> None:
    """Under no_grad, the region's output does not require grad."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        return x * 2

    with torch.no_grad():
        expect(region(x).requires_grad, False)


@claim("compiled.mode-changes-between-calls", docs="torch.no_grad", cases=BACKENDS)
def mode_changes_between_calls(torch: Torch, backend: str | None) -> None:
    """Each call of the region follows the grad mode of its time."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        return x * 2

    before = region(x)
    with torch.no_grad():
        during = region(x)
    expect([y.requires_grad for y in (before, during, region(x))], [True, False, True])


@claim("compiled.no-grad-inside", docs="torch.no_grad", cases=BACKENDS)
def no_grad_inside(torch: Torch, backend: str | None) -> None:
    """What the region computes under no_grad is a constant."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        with torch.no_grad():
            scale = x * 3
        return scale, (scale * x).sum()

    scale, loss = region(x)
    loss.backward()
    expect((scale.requires_grad, x.grad), (False, [3.0, 6.0]))


@claim("compiled.no-grad-decorator-inside", docs="torch.no_grad", cases=BACKENDS)
def no_grad_decorator_inside(torch: Torch, backend: str | None) -> None:
    """A function that is decorated with no_grad gives constants to the region."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)

    @torch.no_grad()
    def triple(x: Any) -> Any:
        return x * 3

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        return (triple(x) * x).sum()

    region(x).backward()
    expect(x.grad, [3.0, 6.0])


@claim("compiled.enable-grad-inside-no-grad", docs="torch.enable_grad", cases=BACKENDS)
def enable_grad_inside_no_grad(torch: Torch, backend: str | None) -> None:
    """enable_grad inside a no_grad block of the region records again."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        with torch.no_grad():
            with torch.enable_grad():
                return x * 3

    region(x).sum().backward()
    expect(x.grad, [3.0, 3.0])


@claim("compiled.enable-grad-against-the-caller", docs="torch.enable_grad", cases=BACKENDS)
def enable_grad_against_the_caller(torch: Torch, backend: str | None) -> None:
    """enable_grad inside the region records although the caller is under no_grad."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        with torch.enable_grad():
            return x * 3

    with torch.no_grad():
        y = region(x)
    y.sum().backward()
    expect(x.grad, [3.0, 3.0])


@claim(
    "compiled.set-grad-enabled-outlasts-the-region", docs="torch.set_grad_enabled", cases=BACKENDS
)
def set_grad_enabled_outlasts_the_region(torch: Torch, backend: str | None) -> None:
    """set_grad_enabled, called as a function in the region, stays in force after it."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        y = x * 2
        torch.set_grad_enabled(False)
        return y, x * 3

    with torch.enable_grad():
        before, after = region(x)
        expect(torch.is_grad_enabled(), False)
    expect((before.requires_grad, after.requires_grad), (True, False))


@claim("compiled.mode-read-inside", docs="notes/autograd", cases=BACKENDS)
def mode_read_inside(torch: Torch, backend: str | None) -> None:
    """is_grad_enabled() inside the region gives the caller's mode."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        return x * (2 if torch.is_grad_enabled() else 3)

    expect(region(x), [2.0, 4.0])
    with torch.no_grad():
        expect(region(x), [3.0, 6.0])


@claim("compiled.mode-restored-after-an-error", docs="torch.no_grad", cases=BACKENDS)
def mode_restored_after_an_error(torch: Torch, backend: str | None) -> None:
    """An exception that leaves a no_grad block of the region restores the grad mode."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)

    @compiled(torch, backend)
    def region(x: Any, index: Any) -> Any:
        with torch.no_grad():
            return x.index_select(0, index)

    with torch.enable_grad():
        with raises((IndexError, RuntimeError), like="index"):
            region(x, torch.tensor([5]))
        expect(torch.is_grad_enabled(), True)


@claim("compiled.view-under-no-grad", docs="torch.no_grad", cases=WITH_INDUCTOR)
def view_under_no_grad(torch: Torch, backend: str | None) -> None:
    """A view that the region takes under no_grad passes no gradient to its base."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        with torch.no_grad():
            return x[:1]

    (region(x) * 10 + x).sum().backward()
    expect(x.grad, [1.0, 1.0])


@claim("compiled.view-under-no-grad-used-inside", docs="torch.no_grad", cases=BACKENDS)
def view_under_no_grad_used_inside(torch: Torch, backend: str | None) -> None:
    """A view taken under no_grad passes no gradient from its uses inside the region."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        with torch.no_grad():
            head = x[:1]
        return (head * 10 + x).sum()

    region(x).backward()
    expect(x.grad, [1.0, 1.0])


@claim("compiled.parameter-update-under-no-grad", docs="notes/autograd", cases=BACKENDS)
def parameter_update_under_no_grad(torch: Torch, backend: str | None) -> None:
    """Under no_grad the region can change a leaf in place, and it stays a leaf."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        with torch.no_grad():
            x.sub_(1)

    region(x)
    expect((x, x.is_leaf, x.requires_grad), ([0.0, 1.0], True, True))


@claim("compiled.unrecorded-change-of-an-intermediate", docs="torch.no_grad", cases=BACKENDS)
def unrecorded_change_of_an_intermediate(torch: Torch, backend: str | None) -> None:
    """An in-place change under no_grad alters the value and not the derivative."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        y = x * 2
        with torch.no_grad():
            y.mul_(5)
        return y

    y = region(x)
    y.sum().backward()
    expect((y, x.grad), ([10.0, 20.0], [2.0, 2.0]))


@claim("compiled.recorded-and-unrecorded-change", docs="torch.no_grad", cases=BACKENDS)
def recorded_and_unrecorded_change(torch: Torch, backend: str | None) -> None:
    """Of two changes to an input, only the one outside no_grad counts for the derivative."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)
    y = x.clone()

    @compiled(torch, backend)
    def region(y: Any) -> Any:
        y.mul_(2)
        with torch.no_grad():
            y.mul_(5)

    region(y)
    y.sum().backward()
    expect((y, x.grad), ([10.0, 20.0], [2.0, 2.0]))


@claim("compiled.inference-mode-around", docs="torch.inference_mode", cases=BACKENDS)
def inference_mode_around(torch: Torch, backend: str | None) -> None:
    """Under inference_mode, the region's output is an inference tensor."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        return x * 2

    with torch.inference_mode():
        y = region(x)
    expect((y.requires_grad, y.is_inference()), (False, True))


@claim("compiled.inference-mode-inside", docs="torch.inference_mode", cases=BACKENDS)
def inference_mode_inside(torch: Torch, backend: str | None) -> None:
    """What the region computes under inference_mode is an inference tensor."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        with torch.inference_mode():
            return x * 2

    y = region(x)
    expect((y.requires_grad, y.is_inference()), (False, True))


@claim("compiled.inference-input-cannot-be-saved", docs="notes/autograd", cases=BACKENDS)
def inference_input_cannot_be_saved(torch: Torch, backend: str | None) -> None:
    """The region cannot save an inference tensor for the backward pass."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)
    with torch.inference_mode():
        scale = torch.tensor([3.0, 4.0])

    @compiled(torch, backend)
    def region(x: Any, scale: Any) -> Any:
        return x * scale

    with raises(RuntimeError, like="inference"):
        region(x, scale)


@claim("compiled.mode-of-another-thread", docs="notes/autograd", cases=BACKENDS)
def mode_of_another_thread(torch: Torch, backend: str | None) -> None:
    """A thread that calls the region records, although another thread is under no_grad."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)
    results: list[Any] = []

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        return x * 2

    with torch.no_grad():
        results.append(region(x))
        thread = threading.Thread(target=lambda: results.append(region(x)))
        thread.start()
        thread.join()
    expect([y.requires_grad for y in results], [False, True])


@claim("compiled.backward-in-another-thread", docs="notes/autograd", cases=BACKENDS)
def backward_in_another_thread(torch: Torch, backend: str | None) -> None:
    """Another thread can run the backward pass of the region."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        return (x * x).sum()

    thread = threading.Thread(target=region(x).backward)
    thread.start()
    thread.join()
    expect(x.grad, [2.0, 4.0])


@claim("compiled.threads-accumulate", docs="notes/autograd", cases=BACKENDS)
def threads_accumulate(torch: Torch, backend: str | None) -> None:
    """Backward passes in several threads all add to a shared leaf."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        return (x * x).sum()

    region(x).backward()
    threads = [threading.Thread(target=region(x).backward) for _ in range(3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    expect(x.grad, [8.0, 16.0])


@claim("compiled.eval-still-records", docs="notes/autograd", cases=BACKENDS)
def eval_still_records(torch: Torch, backend: str | None) -> None:
    """A module in evaluation mode is still recorded."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)
    dropout = torch.nn.Dropout(0.5).eval()

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        return (dropout(x) * 3).sum()

    region(x).backward()
    expect(x.grad, [3.0, 3.0])


@claim("compiled.view-under-inference-mode", docs="torch.inference_mode", cases=BACKENDS)
def view_under_inference_mode(torch: Torch, backend: str | None) -> None:
    """The region can take a view of an input under inference_mode."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        with torch.inference_mode():
            return x[1:] * 2

    expect(region(x), [4.0])
