"""Clipping gradients by their norm or by their value."""

from __future__ import annotations

import math
from typing import Any

from conformance import Torch, claim, expect, raises, warns

BY_NORM = "torch.nn.utils.clip_grad_norm_"
BY_VALUE = "torch.nn.utils.clip_grad_value_"
GIVEN_NORM = "torch.nn.utils.clip_grads_with_norm_"
TOTAL = "torch.nn.utils.get_total_norm"
NORMS: dict[str, dict[str, Any]] = {
    "default": {"options": {}, "total": 13.0},
    "one": {"options": {"norm_type": 1}, "total": 19.0},
    "three": {"options": {"norm_type": 3.0}, "total": 1819 ** (1 / 3)},
    "infinity": {"options": {"norm_type": "inf"}, "total": 12.0},
    "loop": {"options": {"foreach": False}, "total": 13.0},
    "foreach": {"options": {"foreach": True}, "total": 13.0},
}


def with_gradients(torch: Torch, *gradients: Any) -> list[Any]:
    parameters = [torch.ones(len(each or [0]), requires_grad=True) for each in gradients]
    for parameter, gradient in zip(parameters, gradients):
        parameter.grad = gradient and torch.tensor(gradient)
    return parameters


@claim("clipping.norm", docs=BY_NORM, cases=NORMS)
def all_gradients_shrink_by_one_factor(torch: Torch, options: dict[str, Any], total: float) -> None:
    """The gradients shrink in place by one factor, and their norm from before is returned."""
    parameters = with_gradients(torch, [3.0, -4.0], None, [-12.0])
    gradients = [each.grad for each in parameters]
    expect(torch.nn.utils.clip_grad_norm_(iter(parameters), total / 4, **options), total)
    expect(gradients, [[0.75, -1.0], None, [-3.0]])
    expect([each.grad for each in parameters], [[0.75, -1.0], None, [-3.0]])
    expect(parameters, [[1.0, 1.0], [1.0], [1.0]])


@claim("clipping.total", docs=TOTAL, cases=NORMS)
def total_norm_changes_nothing(torch: Torch, options: dict[str, Any], total: float) -> None:
    """get_total_norm() gives the norm of all elements together, and leaves the tensors alone."""
    tensors = [torch.tensor([[3.0], [-4.0]]), torch.tensor(-12.0)]
    expect(torch.nn.utils.get_total_norm(iter(tensors), **options), total)
    expect(tensors, [[[3.0], [-4.0]], -12.0])


@claim("clipping.order-zero", docs=[BY_NORM, TOTAL])
def order_zero_counts_tensors(torch: Torch) -> None:
    """The total is a norm of norms, so order 0 counts the tensors and not their elements."""
    parameters = with_gradients(torch, [3.0, -4.0], [-12.0])
    gradients = [each.grad for each in parameters]
    expect(torch.nn.utils.get_total_norm(gradients, 0), 2.0)
    expect(torch.nn.utils.clip_grad_norm_(parameters, 100.0, 0), 2.0)
    expect(torch.linalg.vector_norm(torch.cat(gradients), 0), 3.0)


@claim("clipping.single-tensor", docs=[BY_NORM, BY_VALUE, GIVEN_NORM, TOTAL])
def one_tensor_needs_no_list(torch: Torch) -> None:
    """Each function takes a single tensor, and none enlarges a gradient that is within bounds."""
    utils = torch.nn.utils
    (x,) = with_gradients(torch, [6.0, -8.0])
    expect(utils.get_total_norm(x.grad), 10.0)
    utils.clip_grad_norm_(x, 50.0)
    utils.clip_grads_with_norm_(x, 50.0, torch.tensor(10.0))
    expect(x.grad, [6.0, -8.0])
    utils.clip_grad_norm_(x, 5.0)
    expect(x.grad, [3.0, -4.0])
    utils.clip_grads_with_norm_(x, 2.5, torch.tensor(5.0))
    utils.clip_grad_value_(x, 1.75)
    expect(x.grad, [1.5, -1.75])


@claim("clipping.mixed-dtypes", docs=BY_NORM)
def gradients_of_all_dtypes_count(torch: Torch) -> None:
    """Gradients of different dtypes share one total norm, and are all clipped."""
    single, double = (
        torch.ones(1, dtype=each, requires_grad=True) for each in (torch.float32, torch.float64)
    )
    (single * 6 - double * 8).backward()
    expect(torch.nn.utils.clip_grad_norm_([single, double], 5.0).item(), 10.0)
    expect([single.grad.item(), double.grad.item()], [3.0, -4.0])


@claim("clipping.non-finite", docs=[BY_NORM, TOTAL])
def non_finite_norm_raises_on_request(torch: Torch) -> None:
    """A norm that is infinite or NaN is returned, unless error_if_nonfinite makes it an error."""
    utils = torch.nn.utils
    expect(utils.clip_grad_norm_(with_gradients(torch, [2.0]), 1.0, error_if_nonfinite=True), 2.0)
    for bad in (math.inf, -math.inf, math.nan):
        parameters = with_gradients(torch, [2.0], [bad])
        gradients = [each.grad for each in parameters]
        with raises(RuntimeError, like="non-finite"):
            utils.get_total_norm(gradients, error_if_nonfinite=True)
        with raises(RuntimeError, like="non-finite"):
            utils.clip_grad_norm_(parameters, 1.0, error_if_nonfinite=True)
        expect(utils.get_total_norm(gradients), abs(bad))
        expect(utils.clip_grad_norm_(parameters, 1.0), abs(bad))


@claim("clipping.given-norm", docs=GIVEN_NORM)
def given_norm_decides_the_factor(torch: Torch) -> None:
    """The factor is max_norm over the given norm, at most 1, whatever the gradients' own norm."""
    for foreach in (None, False, True):
        for total, after in (
            (8.0, [[0.75, -1.0], None, [3.0]]),
            (1.0, [[3.0, -4.0], None, [12.0]]),
        ):
            parameters = with_gradients(torch, [3.0, -4.0], None, [12.0])
            gradients = [each.grad for each in parameters]
            expect(
                torch.nn.utils.clip_grads_with_norm_(parameters, 2.0, torch.tensor(total), foreach),
                None,
            )
            expect(gradients, after)


@claim("clipping.tiny-norm", docs=GIVEN_NORM)
def tiny_gradient_shrinks_within_the_limit(torch: Torch) -> None:
    """The 1e-6 that is added to the norm shrinks a tiny gradient that is within the limit."""
    (x,) = with_gradients(torch, [1e-6])
    torch.nn.utils.clip_grads_with_norm_(x, 1.5e-6, torch.tensor(1e-6))
    expect(x.grad, [0.75e-6])


@claim("clipping.value", docs=BY_VALUE)
def each_element_is_clamped(torch: Torch) -> None:
    """Clipping by value clamps each element in place, from both sides."""
    for foreach in (None, False, True):
        parameters = with_gradients(torch, [3.0, -0.5, -math.inf], None, [-12.0, 1.5])
        gradients = [each.grad for each in parameters]
        torch.nn.utils.clip_grad_value_(iter(parameters), 2.0, foreach=foreach)
        expect(gradients, [[2.0, -0.5, -2.0], None, [-2.0, 1.5]])


@claim("clipping.value-without-gradients", docs=BY_VALUE)
def parameters_without_gradients_are_passed_over(torch: Torch) -> None:
    """Clipping by value, like clipping by norm, does nothing if no parameter has a gradient."""
    parameters = with_gradients(torch, None)
    expect(torch.nn.utils.clip_grad_norm_(parameters, 2.0), 0.0)
    torch.nn.utils.clip_grad_value_(parameters, 2.0)
    expect(parameters[0].grad, None)


@claim("clipping.foreach", docs=[BY_NORM, BY_VALUE, GIVEN_NORM, TOTAL])
def foreach_is_the_default_for_plain_tensors(torch: Torch) -> None:
    """Each function uses the foreach operators on plain tensors, unless foreach is false."""
    utils = torch.nn.utils
    names: list[str] = []

    class Recorder(torch.overrides.TorchFunctionMode):
        def __torch_function__(
            self, function: Any, types: Any, args: Any = (), kwargs: Any = None
        ) -> Any:
            names.append(function.__name__)
            return function(*args, **(kwargs or {}))

    (x,) = with_gradients(torch, [3.0])
    for function, args in (
        (utils.clip_grad_norm_, [1.0]),
        (utils.clip_grad_value_, [1.0]),
        (utils.clip_grads_with_norm_, [1.0, torch.tensor(3.0)]),
        (utils.get_total_norm, []),
    ):
        used = []
        for options in ({}, {"foreach": True}, {"foreach": False}):
            names.clear()
            with Recorder():
                function([x], *args, **options)
            used.append(any("foreach" in name for name in names))
        expect(used, [True, True, False])


@claim("clipping.old-name", docs="torch.nn.utils.clip_grad_norm")
def old_name_warns_and_clips(torch: Torch) -> None:
    """clip_grad_norm() clips like clip_grad_norm_(), and warns that it is deprecated."""
    clip = torch.nn.utils.clip_grad_norm
    (x,) = with_gradients(torch, [6.0, -8.0])
    with warns(FutureWarning, like="deprecated"):
        clip([x], 5.0)
    expect(x.grad, [3.0, -4.0])
