"""inference_mode, and the inference tensors that are made in it."""

from __future__ import annotations

from typing import Any, Callable, Generator

from conformance import Torch, claim, expect, raises


@claim("inference-mode.records-nothing", docs=("torch.inference_mode", "torch.is_inference"))
def results_are_untracked_inference_tensors(torch: Torch) -> None:
    """In inference mode, a result has its usual value, no history, and is an inference tensor."""
    x = torch.tensor([2.0, 5.0], requires_grad=True)
    with torch.inference_mode():
        y = x * x
    expect(y, [4.0, 25.0])
    expect([y.requires_grad, y.grad_fn is None, y.is_inference()], [False, True, True])
    later = x * x
    expect([later.requires_grad, later.is_inference()], [True, False])


@claim(
    "inference-mode.nesting",
    docs=("torch.inference_mode", "torch.is_inference_mode_enabled"),
    cases={
        "from-off/false": {"outer": False, "inner": False},
        "from-off/true": {"outer": False, "inner": True},
        "from-on/false": {"outer": True, "inner": False},
        "from-on/true": {"outer": True, "inner": True},
    },
)
def argument_turns_the_mode_on_or_off(torch: Torch, outer: bool, inner: bool) -> None:
    """inference_mode(mode) sets the mode for its block, and then restores the earlier one."""
    x = torch.tensor([2.0, 5.0], requires_grad=True)
    with torch.inference_mode(outer):
        with torch.inference_mode(mode=inner):
            expect([torch.is_inference_mode_enabled(), (x * 3).is_inference()], [inner, inner])
            expect((x * 3).requires_grad, not inner)
        expect([torch.is_inference_mode_enabled(), (x * 4).is_inference()], [outer, outer])
        expect((x * 4).requires_grad, not outer)


@claim("inference-mode.and-grad-mode", docs=("torch.inference_mode", "torch.is_grad_enabled"))
def inference_mode_implies_no_grad(torch: Torch) -> None:
    """Inference mode turns grad mode off for its block, but no_grad is not inference mode."""
    with torch.inference_mode():
        expect(torch.is_grad_enabled(), False)
    with torch.no_grad():
        expect([torch.is_inference_mode_enabled(), torch.ones(2).is_inference()], [False, False])
        with torch.inference_mode():
            expect(torch.is_inference_mode_enabled(), True)
        expect([torch.is_inference_mode_enabled(), torch.is_grad_enabled()], [False, False])
    expect(torch.is_grad_enabled(), True)


@claim("inference-mode.false-enables-grad", docs="torch.inference_mode")
def leaving_inference_mode_overrides_no_grad(torch: Torch) -> None:
    """inference_mode(False) turns grad mode on, even inside no_grad."""
    x = torch.tensor([2.0, 5.0], requires_grad=True)
    with torch.no_grad():
        with torch.inference_mode(False):
            expect((x * 3).requires_grad, True)
        expect((x * 4).requires_grad, False)


@claim(
    "inference-mode.overrides-grad-mode",
    docs=("torch.inference_mode", "torch.enable_grad", "torch.set_grad_enabled"),
    cases={
        "enable-grad": {"enable": lambda torch: torch.enable_grad()},
        "set-true": {"enable": lambda torch: torch.set_grad_enabled(True)},
    },
)
def grad_mode_cannot_resume_recording(torch: Torch, enable: Callable[[Torch], Any]) -> None:
    """Turning grad mode on inside inference mode sets the flag, but still records nothing."""
    x = torch.tensor([2.0, 5.0], requires_grad=True)
    with torch.inference_mode():
        with enable(torch):
            expect(torch.is_grad_enabled(), True)
            y = x * 3
    expect([y.requires_grad, y.is_inference()], [False, True])


@claim("inference-mode.exception", docs="torch.inference_mode")
def exception_ends_the_mode(torch: Torch) -> None:
    """An exception that leaves inference mode restores both it and grad mode."""

    def fail() -> None:
        with torch.inference_mode():
            expect(torch.is_inference_mode_enabled(), True)
            raise ValueError("from the block")

    with raises(ValueError, like="from the block"):
        fail()
    expect([torch.is_inference_mode_enabled(), torch.is_grad_enabled()], [False, True])


@claim(
    "inference-mode.decorator",
    docs="torch.inference_mode",
    cases={
        "called": {"mode": lambda torch: torch.inference_mode()},
        "bare": {"mode": lambda torch: torch.inference_mode},
    },
)
def decorator_covers_the_call(torch: Torch, mode: Callable[[Torch], Any]) -> None:
    """With or without parentheses, inference_mode decorates a function for the length of a call."""
    decorator = mode(torch)

    @decorator
    def triple(tensor: Any) -> Any:
        return tensor * 3

    y = triple(torch.tensor([2.0, 5.0], requires_grad=True))
    expect(y, [6.0, 15.0])
    expect([y.requires_grad, y.is_inference()], [False, True])
    expect(torch.is_inference_mode_enabled(), False)


@claim("inference-mode.generator", docs="torch.inference_mode")
def decorated_generator_has_its_own_mode(torch: Torch) -> None:
    """A decorated generator runs each step in inference mode, and its consumer does not."""

    @torch.inference_mode()
    def batches() -> Generator[Any, None, None]:
        yield torch.ones(2)
        yield torch.zeros(2)

    steps = [(t.is_inference(), torch.is_inference_mode_enabled()) for t in batches()]
    expect(steps, [(True, False), (True, False)])


@claim("inference-mode.coroutine", docs="torch.inference_mode")
def decorator_misses_a_coroutines_body(torch: Torch) -> None:
    """The body of a decorated async function runs outside inference mode."""
    x = torch.tensor([2.0, 5.0], requires_grad=True)
    results = []

    @torch.inference_mode()
    async def triple() -> None:
        results.append(x * 3)

    list(triple().__await__())
    expect([(y.requires_grad, y.is_inference()) for y in results], [(True, False)])


@claim("inference-mode.clone", docs="torch.inference_mode.clone")
def clone_has_the_same_setting(torch: Torch) -> None:
    """clone() of an inference_mode object is another object that sets the same mode."""
    on, off = torch.inference_mode(True), torch.inference_mode(False)
    expect(on.clone() is on, False)
    with on.clone():
        outer = torch.is_inference_mode_enabled()
        with off.clone():
            inner = torch.is_inference_mode_enabled()
    expect([outer, inner], [True, False])


@claim("inference-mode.no-grad-is-freer", docs="torch.inference_mode")
def no_grad_result_has_no_restrictions(torch: Torch) -> None:
    """A tensor made under no_grad can later be changed in place, saved for backward and tracked."""
    x = torch.tensor([2.0, 5.0], requires_grad=True)
    with torch.no_grad():
        t = x * 3
    t.add_(1)
    (x * t).sum().backward()
    expect(x.grad, [7.0, 16.0])
    (t.requires_grad_() * 4).sum().backward()
    expect(t.grad, [4.0, 4.0])


@claim(
    "inference-mode.which-tensors",
    docs=("torch.is_inference", "torch.Tensor.is_inference"),
    cases={
        "factory": {"make": lambda torch, t: torch.ones(2), "inside": True, "outside": False},
        "result": {"make": lambda torch, t: t * 3, "inside": True, "outside": False},
        "clone": {"make": lambda torch, t: t.clone(), "inside": True, "outside": False},
        "slice": {"make": lambda torch, t: t[1:], "inside": False, "outside": True},
        "view": {"make": lambda torch, t: t.view(2, 1), "inside": False, "outside": True},
        "detach": {"make": lambda torch, t: t.detach(), "inside": False, "outside": True},
    },
)
def allocation_decides_and_views_follow(
    torch: Torch, make: Callable[[Torch, Any], Any], inside: bool, outside: bool
) -> None:
    """A tensor allocated in the mode is an inference tensor; a view is whatever its base is."""
    ordinary = torch.tensor([2.0, 5.0])
    with torch.inference_mode():
        inference = torch.tensor([2.0, 5.0])
        from_ordinary = make(torch, ordinary)
    from_inference = make(torch, inference)
    expect([torch.is_inference(from_ordinary), from_ordinary.is_inference()], [inside, inside])
    expect([torch.is_inference(from_inference), from_inference.is_inference()], [outside, outside])


@claim("inference-mode.view-of-another-dtype", docs="torch.is_inference")
def view_of_another_dtype_follows_the_mode(torch: Torch) -> None:
    """view(dtype) shares memory, yet is an inference tensor exactly if it is made in the mode."""
    ordinary = torch.zeros(2)
    with torch.inference_mode():
        inference = torch.zeros(2)
        from_ordinary = ordinary.view(torch.int32)
    from_inference = inference.view(torch.int32)
    expect(from_ordinary.data_ptr() == ordinary.data_ptr(), True)
    expect([from_ordinary.is_inference(), from_inference.is_inference()], [True, False])


@claim("inference-mode.cannot-be-saved", docs="torch.inference_mode")
def inference_tensor_cannot_be_saved(torch: Torch) -> None:
    """A recorded operation that must save an inference tensor raises, and accepts a clone of it."""
    x = torch.tensor([2.0, 5.0], requires_grad=True)
    with torch.inference_mode():
        factor = torch.tensor([3.0, 7.0])
    with raises(RuntimeError, like="inference"):
        x * factor
    (x * factor.clone()).sum().backward()
    expect(x.grad, [3.0, 7.0])


@claim("inference-mode.unsaved-operand", docs="torch.inference_mode")
def operation_that_saves_nothing_accepts_it(torch: Torch) -> None:
    """A recorded operation accepts an inference tensor that it need not save, as addition does."""
    x = torch.tensor([2.0, 5.0], requires_grad=True)
    with torch.inference_mode():
        offset = torch.tensor([3.0, 7.0])
    y = x + offset
    (y * y).sum().backward()
    expect(x.grad, [10.0, 24.0])


@claim("inference-mode.no-version", docs="torch.inference_mode")
def inference_tensor_has_no_version(torch: Torch) -> None:
    """An inference tensor has no version counter to read."""
    expect(torch.ones(2)._version, 0)
    with torch.inference_mode():
        t = torch.ones(2)
    with raises(RuntimeError, like="version"):
        t._version


@claim("inference-mode.views-are-untracked", docs="torch.inference_mode")
def view_of_inference_tensor_has_no_base(torch: Torch) -> None:
    """A view of an inference tensor shares its memory, but keeps no record of its base."""
    ordinary = torch.tensor([2.0, 5.0])
    expect(ordinary[1:]._base is ordinary, True)
    with torch.inference_mode():
        base = torch.tensor([2.0, 5.0])
        tail = base[1:]
        base.mul_(3)
    expect(tail, [15.0])
    expect(tail._base, None)


@claim("inference-mode.ordinary-tensors-keep-versions", docs="torch.inference_mode")
def change_to_an_ordinary_tensor_is_counted(torch: Torch) -> None:
    """Changing an ordinary tensor in inference mode bumps its version, so backward() notices."""
    x = torch.tensor([2.0, 5.0], requires_grad=True)
    loss = (x * x).sum()
    loss.backward(retain_graph=True)
    with torch.inference_mode():
        x.mul_(3)
    expect([x._version, x.is_inference()], [1, False])
    with raises(RuntimeError, like="in-?place"):
        loss.backward()


@claim("inference-mode.in-place", docs="torch.inference_mode")
def inference_tensor_is_read_only_outside(torch: Torch) -> None:
    """An inference tensor can be changed in place only in inference mode."""
    with torch.inference_mode():
        t = torch.tensor([2.0, 5.0])
        t.mul_(3)
    expect(t + 1, [7.0, 16.0])
    with raises(RuntimeError, like="inference"):
        t.mul_(3)
    expect(torch.ones(2).mul_(3), [3.0, 3.0])


@claim("inference-mode.requires-grad", docs="torch.inference_mode")
def inference_tensor_cannot_start_tracking(torch: Torch) -> None:
    """Outside the mode, an inference tensor cannot be made to require grad, but its clone can."""
    with torch.inference_mode():
        t = torch.tensor([2.0, 5.0])
    with raises(RuntimeError, like="inference"):
        t.requires_grad_()
    expect(t.clone().requires_grad_().requires_grad, True)


@claim("inference-mode.forward-ad", docs="torch.inference_mode")
def tangents_stop_in_inference_mode(torch: Torch) -> None:
    """A result computed in inference mode has no forward-mode tangent."""
    forward_ad = torch.autograd.forward_ad
    with forward_ad.dual_level():
        dual = forward_ad.make_dual(torch.tensor([2.0, 5.0]), torch.tensor([3.0, 7.0]))
        with torch.inference_mode():
            inside = dual * 2
        expect(forward_ad.unpack_dual(inside)[1], None)
        expect(forward_ad.unpack_dual(dual * 2)[1], [6.0, 14.0])


@claim("inference-mode.is-not-eval", docs="torch.inference_mode")
def modules_stay_in_training_mode(torch: Torch) -> None:
    """Inference mode leaves a module's training flag alone; only eval() clears it."""
    module = torch.nn.Module()
    with torch.inference_mode():
        before = module.training
        module.eval()
    expect([before, module.training], [True, False])


@claim("inference-mode.layers-still-train", docs="torch.inference_mode")
def dropout_and_batch_norm_need_eval(torch: Torch) -> None:
    """In inference mode, dropout drops and batch norm uses the batch's statistics until eval()."""
    dropout = torch.nn.Dropout(p=1.0)
    norm = torch.nn.BatchNorm1d(1, eps=1e-12, momentum=0.0)
    batch = torch.tensor([[2.0], [6.0]])
    with torch.inference_mode():
        expect(dropout(batch), [[0.0], [0.0]])
        expect(norm(batch), [[-1.0], [1.0]])
        expect(dropout.eval()(batch), [[2.0], [6.0]])
        expect(norm.eval()(batch), [[2.0], [6.0]])


@claim("inference-mode.survives-no-grad", docs="torch.inference_mode")
def no_grad_does_not_end_inference_mode(torch: Torch) -> None:
    """A no_grad block inside inference mode still makes inference tensors."""
    with torch.inference_mode():
        with torch.no_grad():
            expect([torch.is_inference_mode_enabled(), torch.ones(1).is_inference()], [True, True])


@claim("inference-mode.single-threaded", docs="torch.inference_mode")
def inference_mode_turns_multithreaded_backward_off(torch: Torch) -> None:
    """Multithreaded backward is off inside inference mode, and on again after it."""
    with torch.inference_mode():
        expect(torch.autograd.is_multithreading_enabled(), False)
    expect(torch.autograd.is_multithreading_enabled(), True)


@claim("inference-mode.tangent-under-a-mode", docs=("torch.inference_mode", "notes/extending"))
def a_dispatch_mode_lets_an_inference_tensor_be_unpacked(torch: Torch) -> None:
    """An inference tensor has no tangent, also under a dispatch mode that hands each call on."""

    class HandsOn(torch.utils._python_dispatch.TorchDispatchMode):
        def __torch_dispatch__(self, call: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
            return call(*args, **(kwargs or {}))

    forward_ad = torch.autograd.forward_ad
    with torch.inference_mode():
        x = torch.ones(2)
    with forward_ad.dual_level():
        expect(forward_ad.unpack_dual(x).tangent, None)
        with HandsOn():
            unpacked = forward_ad.unpack_dual(x)
        expect(unpacked.tangent, None)
