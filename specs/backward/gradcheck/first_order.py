"""gradcheck: derivatives against finite differences, and what gradgradcheck shares with it."""

from __future__ import annotations

import inspect
from typing import Any

from conformance import Torch, claim, expect, raises, warns

GRADCHECK = "torch.autograd.gradcheck"
GRADGRADCHECK = "torch.autograd.gradgradcheck"
NUMERICAL = "torch.autograd.gradcheck.get_numerical_jacobian"


@claim("gradcheck.right-gradients-pass", docs=GRADCHECK)
def right_gradients_pass(torch: Torch) -> None:
    """gradcheck() returns True for right gradients, and leaves its inputs as it found them."""
    x = torch.tensor([2.0, 3.0], dtype=torch.float64, requires_grad=True)
    y = torch.tensor([0.5], dtype=torch.float64, requires_grad=True)
    expect(torch.autograd.gradcheck(lambda x: x.sin(), x), True)
    expect(torch.autograd.gradcheck(lambda x, y: (x * y, (x / y).sum()), (x, y)), True)
    expect((x, y), ([2.0, 3.0], [0.5]))


@claim(
    "gradcheck.wrong-gradients-fail",
    docs=GRADCHECK,
    cases={
        "first-input": {"function": lambda x, y: x * x.detach() * y},
        "second-input": {"function": lambda x, y: x * y * y.detach()},
        "second-output": {"function": lambda x, y: (x * y, x * x.detach())},
        "last-element": {"function": lambda x, y: x * y + x[1].detach()},
        # Right values in the wrong places: the sums of rows and columns are all right.
        "swapped": {"function": lambda x, y: (x.sum() - 2 * x).detach() + x + y},
    },
)
def one_wrong_entry_fails(torch: Torch, function: Any) -> None:
    """A wrong entry anywhere raises, or gives False with raise_exception=False."""
    x = torch.tensor([2.0, 3.0], dtype=torch.float64, requires_grad=True)
    y = torch.tensor([5.0, 7.0], dtype=torch.float64, requires_grad=True)
    expect(torch.autograd.gradcheck(lambda x, y: x * y, (x, y), raise_exception=False), True)
    expect(torch.autograd.gradcheck(function, (x, y), raise_exception=False), False)
    with raises(RuntimeError, like="jacobian|numerical|finite difference"):
        torch.autograd.gradcheck(function, (x, y))


@claim("gradcheck.only-tracked-inputs", docs=GRADCHECK)
def untracked_inputs_are_not_checked(torch: Torch) -> None:
    """Only the inputs that require grad are checked; the others are passed on as they are."""
    x = torch.tensor([2.0], dtype=torch.float64, requires_grad=True)
    y = torch.tensor([3.0], dtype=torch.float64)

    def wrong_in_y(x: Any, y: Any, power: int) -> Any:
        return x**power * y.detach()

    expect(torch.autograd.gradcheck(wrong_in_y, (x, y, 3), raise_exception=False), True)
    y.requires_grad_()
    expect(torch.autograd.gradcheck(wrong_in_y, (x, y, 3), raise_exception=False), False)


@claim("gradcheck.nothing-to-check", docs=GRADCHECK)
def no_tracked_input_is_an_error(torch: Torch) -> None:
    """With no input that requires grad, gradcheck() raises even under raise_exception=False."""
    x = torch.tensor([2.0], dtype=torch.float64)
    with raises(ValueError, like="require"):
        torch.autograd.gradcheck(lambda x: x * x, (x,), raise_exception=False)
    expect(torch.autograd.gradcheck(lambda x: x * x, (x.requires_grad_(),)), True)


@claim(
    "gradcheck.tolerances",
    docs=GRADCHECK,
    cases={
        "default-absolute": {"slope": 0.0, "options": {}, "limit": 1e-5},
        "default-relative": {"slope": 100.0, "options": {}, "limit": 0.1},
        "atol": {"slope": 100.0, "options": {"atol": 0.5, "rtol": 0.0}, "limit": 0.5},
        "rtol": {"slope": 100.0, "options": {"atol": 0.0, "rtol": 0.02}, "limit": 2.0},
        "both": {"slope": 100.0, "options": {"atol": 2.0, "rtol": 0.02}, "limit": 4.0},
    },
)
def errors_pass_up_to_the_tolerance(torch: Torch, slope: float, options: Any, limit: float) -> None:
    """A derivative passes while its error is within atol plus rtol times its size."""
    x = torch.tensor([1.0], dtype=torch.float64, requires_grad=True)

    def passes(error: float) -> Any:
        return torch.autograd.gradcheck(
            lambda x: slope * x + error * x.detach(), (x,), raise_exception=False, **options
        )

    expect([passes(0.9 * limit), passes(-0.9 * limit)], [True, True])
    expect([passes(1.1 * limit), passes(-1.1 * limit)], [False, False])


@claim(
    "gradcheck.eps",
    docs=(GRADCHECK, GRADGRADCHECK),
    cases={"gradcheck": {"name": "gradcheck"}, "gradgradcheck": {"name": "gradgradcheck"}},
)
def eps_is_the_step(torch: Torch, name: str) -> None:
    """The function is evaluated a step of eps, by default 1e-6, to each side of the input."""
    points = set()

    def square(x: Any) -> Any:
        points.add(x.item())
        return x * x

    torch.manual_seed(0)
    check = getattr(torch.autograd, name)
    x = torch.tensor([2.0], dtype=torch.float64, requires_grad=True)
    expect(check(square, (x,), eps=0.25), True)
    expect(sorted(points), [1.75, 2.0, 2.25])
    points.clear()
    expect(check(square, (x,)), True)
    expect([round((point - 2) * 1e6, 3) for point in sorted(points)], [-1.0, 0.0, 1.0])


@claim(
    "gradcheck.single-precision",
    docs=(GRADCHECK, GRADGRADCHECK),
    cases={"gradcheck": {"name": "gradcheck"}, "gradgradcheck": {"name": "gradgradcheck"}},
)
def single_precision_fails_the_defaults(torch: Torch, name: str) -> None:
    """At the default step a right derivative passes in float64; float32 warns and fails."""
    check = getattr(torch.autograd, name)
    torch.manual_seed(0)
    double = torch.tensor([70.0], dtype=torch.float64, requires_grad=True)
    single = torch.tensor([70.0], dtype=torch.float32, requires_grad=True)
    expect(check(lambda x: x * x * x, (double,)), True)
    with warns(UserWarning, like="double|float64"):
        passed = check(lambda x: x * x * x, (single,), raise_exception=False)
    expect(passed, False)


@claim("gradcheck.kink", docs=GRADCHECK)
def a_kink_can_fail_a_right_gradient(torch: Torch) -> None:
    """At the kink of relu() the subgradient 0 differs from the central difference, and fails."""
    smooth = torch.tensor([0.5], dtype=torch.float64, requires_grad=True)
    kink = torch.tensor([0.0], dtype=torch.float64, requires_grad=True)
    expect(torch.autograd.gradcheck(torch.relu, (smooth,), raise_exception=False), True)
    expect(torch.autograd.gradcheck(torch.relu, (kink,), raise_exception=False), False)


@claim("gradcheck.nan-fails", docs=GRADCHECK)
def nan_is_not_close_to_nan(torch: Torch) -> None:
    """A derivative that is NaN both ways fails, as it does under allclose()."""
    x = torch.tensor([4.0], dtype=torch.float64, requires_grad=True)
    expect(torch.autograd.gradcheck(lambda x: x.sqrt(), (x,), raise_exception=False), True)
    expect(torch.autograd.gradcheck(lambda x: (-x).sqrt(), (x,), raise_exception=False), False)


@claim(
    "gradcheck.expanded-input",
    docs=(GRADCHECK, GRADGRADCHECK),
    cases={"gradcheck": {"name": "gradcheck"}, "gradgradcheck": {"name": "gradgradcheck"}},
)
def an_expanded_input_is_refused(torch: Torch, name: str) -> None:
    """An expanded input is refused with an error, even under raise_exception=False."""
    check = getattr(torch.autograd, name)
    torch.manual_seed(0)
    x = torch.tensor([2.0], dtype=torch.float64, requires_grad=True).expand(3)
    expect(check(lambda x: x * x * x, (x.contiguous(),)), True)
    with raises(RuntimeError, like="stride|overlap"):
        check(lambda x: x * x * x, (x,), raise_exception=False)


@claim("gradcheck.overlapping-input", docs=(GRADCHECK, GRADGRADCHECK))
def overlapping_windows_fail(torch: Torch) -> None:
    """Right derivatives fail both checks on an input whose elements share memory."""
    torch.manual_seed(0)
    x = torch.tensor([2.0, 3.0, 5.0], dtype=torch.float64, requires_grad=True).unfold(0, 2, 1)
    for check in (torch.autograd.gradcheck, torch.autograd.gradgradcheck):
        expect(check(lambda x: x * x * x, (x.contiguous(),), raise_exception=False), True)
        expect(check(lambda x: x * x * x, (x,), raise_exception=False), False)


@claim("gradcheck.ignored-incoming-gradient", docs=GRADCHECK)
def backward_must_use_its_argument(torch: Torch) -> None:
    """A backward that ignores the incoming gradient fails, though its one derivative is right."""

    class Triple(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any, chain: bool) -> Any:
            ctx.chain = chain
            return x * 3

        @staticmethod
        def backward(ctx: Any, grad: Any) -> Any:
            return (grad if ctx.chain else torch.ones_like(grad)) * 3, None

    x = torch.tensor([2.0], dtype=torch.float64, requires_grad=True)
    expect(torch.autograd.gradcheck(Triple.apply, (x, True), raise_exception=False), True)
    expect(torch.autograd.gradcheck(Triple.apply, (x, False), raise_exception=False), False)


@claim(
    "gradcheck.nondet-tol",
    docs=(GRADCHECK, GRADGRADCHECK),
    cases={"gradcheck": {"name": "gradcheck"}, "gradgradcheck": {"name": "gradgradcheck"}},
)
def repeated_backward_must_agree(torch: Torch, name: str) -> None:
    """Two runs of the same backward must agree exactly, or within nondet_tol where it is given."""
    runs: list[None] = []

    class Drifting(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any) -> Any:
            return x * 1

        @staticmethod
        def backward(ctx: Any, grad: Any) -> Any:
            runs.append(None)
            return grad * (1 + 1e-13 * len(runs))

    def square(x: Any) -> Any:
        return Drifting.apply(x) ** 2

    check = getattr(torch.autograd, name)
    torch.manual_seed(0)
    x = torch.tensor([2.0], dtype=torch.float64, requires_grad=True)
    expect(check(square, (x,), raise_exception=False, nondet_tol=1e-9), True)
    expect(check(square, (x,), raise_exception=False, nondet_tol=1e-18), False)
    expect(check(square, (x,), raise_exception=False), False)


@claim("gradcheck.undefined-gradient", docs=GRADCHECK)
def an_undefined_gradient_must_count_as_zero(torch: Torch) -> None:
    """Unless check_undefined_grad=False, a backward must treat an incoming None as zeros."""

    class Triple(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any, for_none: float) -> Any:
            ctx.set_materialize_grads(False)
            ctx.for_none = torch.ones_like(x) * for_none
            return x * 3

        @staticmethod
        def backward(ctx: Any, grad: Any) -> Any:
            return (ctx.for_none if grad is None else grad * 3), None

    check = torch.autograd.gradcheck
    x = torch.tensor([2.0], dtype=torch.float64, requires_grad=True)
    expect(check(Triple.apply, (x, 0.0), raise_exception=False), True)
    expect(check(Triple.apply, (x, 7.0), raise_exception=False), False)
    expect(check(Triple.apply, (x, 7.0), check_undefined_grad=False), True)


@claim("gradcheck.error-class", docs="torch.autograd.gradcheck.GradcheckError")
def failures_raise_gradcheck_error(torch: Torch) -> None:
    """Both checks report a failure as GradcheckError."""
    # The function hides the module of the same name.
    module: Any = inspect.getmodule(torch.autograd.gradcheck)
    error = module.GradcheckError
    torch.manual_seed(0)
    x = torch.tensor([2.0], dtype=torch.float64, requires_grad=True)
    for check in (torch.autograd.gradcheck, torch.autograd.gradgradcheck):
        expect(check(lambda x: x * x, (x,)), True)
        with raises(error):
            check(lambda x: x * x.detach(), (x,))


@claim(
    "gradcheck.fast-mode",
    docs=(GRADCHECK, GRADGRADCHECK),
    cases={"gradcheck": {"name": "gradcheck"}, "gradgradcheck": {"name": "gradgradcheck"}},
)
def fast_mode_does_not_step_each_element(torch: Torch, name: str) -> None:
    """fast_mode calls the function fewer times than the input has elements, yet finds a fault."""
    calls: list[None] = []

    def square(x: Any) -> Any:
        calls.append(None)
        return x * x

    check = getattr(torch.autograd, name)
    torch.manual_seed(0)
    x = torch.ones(12, dtype=torch.float64, requires_grad=True)
    expect(check(square, (x,), fast_mode=True), True)
    expect(len(calls) < 12, True)
    expect(check(lambda x: x * x.detach(), (x,), fast_mode=True, raise_exception=False), False)


@claim("gradcheck.fast-mode-complex", docs=GRADCHECK)
def fast_mode_covers_complex_functions(torch: Torch) -> None:
    """fast_mode also spares a complex function the step for each element."""
    calls: list[None] = []

    def square(z: Any) -> Any:
        calls.append(None)
        return z * z

    part = torch.ones(20, dtype=torch.float64)
    z = torch.complex(part, 2 * part).requires_grad_()
    expect(torch.autograd.gradcheck(square, (z,), fast_mode=True), True)
    expect(len(calls) < 20, True)


@claim("gradcheck.complex", docs=GRADCHECK)
def complex_outputs_are_checked_in_both_parts(torch: Torch) -> None:
    """A complex function passes without being holomorphic, and fails on a fault in either part."""
    part = torch.ones(1, dtype=torch.float64)
    z = torch.complex(2 * part, 3 * part).requires_grad_()

    def passes(function: Any) -> Any:
        return torch.autograd.gradcheck(function, (z,), raise_exception=False)

    expect(passes(lambda z: z * z * z.conj()), True)
    expect(passes(lambda z: z + z.real.detach()), False)
    expect(passes(lambda z: z + 1j * z.real.detach()), False)
    expect(passes(lambda z: z + z.imag.detach()), False)


@claim("gradcheck.forward-and-backward", docs=GRADCHECK)
def each_direction_has_its_switch(torch: Torch) -> None:
    """By default only backward is checked; check_forward_ad and check_backward_ad change that."""

    class Triple(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any, slopes: Any) -> Any:
            ctx.forward_slope, ctx.backward_slope = slopes
            return x * 3

        @staticmethod
        def jvp(ctx: Any, tangent: Any, _: Any) -> Any:
            return tangent * ctx.forward_slope

        @staticmethod
        def backward(ctx: Any, grad: Any) -> Any:
            return grad * ctx.backward_slope, None

    def passes(forward: float, backward: float, **options: bool) -> Any:
        return torch.autograd.gradcheck(
            lambda x: Triple.apply(x, (forward, backward)), (x,), raise_exception=False, **options
        )

    x = torch.tensor([2.0], dtype=torch.float64, requires_grad=True)
    expect(passes(forward=4.0, backward=3.0), True)
    expect(passes(forward=4.0, backward=3.0, check_forward_ad=True), False)
    expect(passes(forward=3.0, backward=4.0, check_forward_ad=True), False)
    expect(passes(forward=3.0, backward=4.0, check_forward_ad=True, check_backward_ad=False), True)


@claim("gradcheck.batched", docs=(GRADCHECK, GRADGRADCHECK))
def batched_checks_run_on_request(torch: Torch) -> None:
    """A derivative that vmap cannot batch fails only under the batched checks, off by default."""

    class Triple(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any) -> Any:
            # vmap cannot read a number out of a batch.
            return torch.tensor([x.item() * 3], dtype=x.dtype, device=x.device)

        @staticmethod
        def jvp(ctx: Any, tangent: Any) -> Any:
            return Triple.apply(tangent)

        @staticmethod
        def backward(ctx: Any, grad: Any) -> Any:
            return Triple.apply(grad)

    torch.manual_seed(0)
    x = torch.tensor([2.0], dtype=torch.float64, requires_grad=True)
    for check, options, batched in (
        (torch.autograd.gradcheck, {}, "check_batched_grad"),
        (torch.autograd.gradgradcheck, {}, "check_batched_grad"),
        (torch.autograd.gradcheck, {"check_forward_ad": True}, "check_batched_forward_grad"),
    ):
        expect(check(lambda x: x * x, (x,), **options, **{batched: True}), True)
        expect(check(Triple.apply, (x,), **options), True)
        expect(
            check(Triple.apply, (x,), raise_exception=False, **options, **{batched: True}), False
        )


@claim("gradcheck.masked", docs=GRADCHECK)
def masked_skips_unspecified_elements(torch: Torch) -> None:
    """Only masked=True excuses a missing gradient for the elements that a sparse input omits."""
    x = torch.tensor([2.0, 0.0], dtype=torch.float64).to_sparse().requires_grad_()

    def passes(**options: bool) -> Any:
        return torch.autograd.gradcheck(
            lambda x: x.to_dense(masked_grad=True), (x,), raise_exception=False, **options
        )

    expect([passes(masked=True), passes(masked=False), passes()], [True, False, False])


@claim("gradcheck.numerical-jacobian", docs=NUMERICAL)
def the_deprecated_numerical_jacobian_still_works(torch: Torch) -> None:
    """get_numerical_jacobian() warns, and gives the first output's differences for each input."""
    module: Any = inspect.getmodule(torch.autograd.gradcheck)
    jacobian = module.get_numerical_jacobian
    x = torch.tensor([0.0], dtype=torch.float64, requires_grad=True)
    w = torch.tensor([5.0], dtype=torch.float64, requires_grad=True)
    with warns(Warning, like="deprecat"):
        blocks = jacobian(lambda pair: 3 * pair[0] - pair[1], (x, w), eps=0.5)
    expect(blocks, ([[3.0]], [[-1.0]]))
    # The central difference of a cube at zero is the step squared.
    expect(jacobian(lambda one: one[0] ** 3, (x,), eps=0.5), ([[0.25]],))
    expect(jacobian(lambda one: 1e6 * one[0] ** 3, (x,)), ([[1.0]],))
    with raises(ValueError, like="grad_out"):
        jacobian(lambda one: one[0], (x,), grad_out=2.0)
    expect(jacobian(lambda one: (3 * one[0], one[0]), (x,), eps=0.5), ([[3.0]],))


@claim("gradcheck.numerical-jacobian-target", docs=NUMERICAL)
def the_target_is_stepped_in_place(torch: Torch) -> None:
    """The target may be a tensor that the function only captures, but not a clone of it."""
    module: Any = inspect.getmodule(torch.autograd.gradcheck)
    jacobian = module.get_numerical_jacobian
    x = torch.tensor([2.0], dtype=torch.float64, requires_grad=True)
    w = torch.tensor([5.0], dtype=torch.float64, requires_grad=True)
    expect(jacobian(lambda one: one[0] + 7 * w, (x,), target=(w,), eps=0.5), ([[7.0]],))
    expect(jacobian(lambda one: one[0] + 7 * w, (x,), target=(w.clone(),), eps=0.5), ([[0.0]],))


@claim("gradcheck.relative-to-the-difference", docs=GRADCHECK)
def rtol_scales_the_finite_difference(torch: Torch) -> None:
    """rtol is a fraction of the finite difference, and not of the derivative under test."""
    x = torch.tensor([1.0], dtype=torch.float64, requires_grad=True)

    def passes(analytical: float, numerical: float) -> Any:
        return torch.autograd.gradcheck(
            lambda x: analytical * x + (numerical - analytical) * x.detach(),
            (x,),
            rtol=0.5,
            raise_exception=False,
        )

    expect([passes(60.0, 100.0), passes(100.0, 60.0)], [True, False])


@claim("gradcheck.nan-difference-fails", docs=GRADCHECK)
def a_nan_difference_is_not_close_to_a_number(torch: Torch) -> None:
    """Where the function's values are NaN, a finite derivative fails too."""
    x = torch.tensor([4.0], dtype=torch.float64, requires_grad=True)
    expect(torch.autograd.gradcheck(lambda x: x.log(), (x,), raise_exception=False), True)
    expect(torch.autograd.gradcheck(lambda x: (-x).log(), (x,), raise_exception=False), False)


@claim("gradcheck.detached-output", docs=GRADCHECK)
def a_detached_output_is_checked_only_if_it_is_alone(torch: Torch) -> None:
    """A wrongly detached output fails, but is passed over beside one that requires grad."""
    check = torch.autograd.gradcheck
    x = torch.tensor([2.0], dtype=torch.float64, requires_grad=True)
    expect(check(lambda x: x.detach() * 3, (x,), raise_exception=False), False)
    expect(check(lambda x: (x * 5, x.detach() * 3), (x,), raise_exception=False), True)


@claim("gradcheck.undefined-gradient-raises", docs=GRADCHECK)
def a_backward_that_raises_on_none_fails_the_check(torch: Torch) -> None:
    """A backward that raises a RuntimeError for an incoming None gives False like any failure."""

    class Triple(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, x: Any) -> Any:
            ctx.set_materialize_grads(False)
            return x * 3

        @staticmethod
        def backward(ctx: Any, grad: Any) -> Any:
            if grad is None:
                raise RuntimeError("no gradient")
            return grad * 3

    check = torch.autograd.gradcheck
    x = torch.tensor([2.0], dtype=torch.float64, requires_grad=True)
    expect(check(Triple.apply, (x,), check_undefined_grad=False), True)
    expect(check(Triple.apply, (x,), raise_exception=False), False)


@claim("gradcheck.needs-a-mode", docs=GRADCHECK)
def both_modes_cannot_be_turned_off(torch: Torch) -> None:
    """gradcheck() raises when it is told to check neither forward nor backward mode."""
    x = torch.tensor([2.0], dtype=torch.float64, requires_grad=True)
    expect(torch.autograd.gradcheck(torch.sin, (x,), check_backward_ad=True), True)
    with raises((AssertionError, ValueError), like="at least one"):
        torch.autograd.gradcheck(torch.sin, (x,), check_backward_ad=False)
