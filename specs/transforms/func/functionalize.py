"""torch.func.functionalize: the same results, without mutations and views."""

from __future__ import annotations

from typing import Any

from conformance import Torch, claim, expect, raises

FUNCTIONALIZE = "torch.func.functionalize"


def bump(x: Any) -> Any:
    y = x * 2
    y.view(-1).add_(1)
    return y


@claim(
    "func.functionalize",
    docs=FUNCTIONALIZE,
    cases={
        "default": {"options": {}, "view": "view"},
        "mutations": {"options": {"remove": "mutations"}, "view": "view"},
        "views": {"options": {"remove": "mutations_and_views"}, "view": "view_copy"},
    },
)
def mutations_and_on_request_views_are_replaced(torch: Torch, options: Any, view: str) -> None:
    """add_() runs as add(), and view() as view_copy() only on request; the result is the same."""
    functional, x, ran = (
        torch.func.functionalize(bump, **options),
        torch.tensor([[2.0, 3.0]]),
        set(),
    )

    class Recording(torch.utils._python_dispatch.TorchDispatchMode):
        def __torch_dispatch__(
            self, op: Any, types: Any, args: Any = (), kwargs: Any = None
        ) -> Any:
            ran.add(str(op).split(".")[1])
            return op(*args, **(kwargs or {}))

    with Recording():
        y = functional(x)
    expect(y, [[5.0, 7.0]])
    expect(sorted(ran & {"add", "add_", "view", "view_copy"}), ["add", view])


@claim("func.functionalize-remove", docs=FUNCTIONALIZE)
def remove_has_two_values(torch: Torch) -> None:
    """functionalize() refuses any other value of remove than its two."""
    x = torch.tensor([2.0])
    expect(torch.func.functionalize(bump, remove="mutations_and_views")(x), [5.0])
    with raises(RuntimeError, like="remove"):
        torch.func.functionalize(bump, remove="views")(x)


@claim("func.functionalize-inputs", docs=FUNCTIONALIZE)
def a_changed_input_is_copied_back_at_the_end(torch: Torch) -> None:
    """An input that the function changes gets its new value only once the function has ended."""
    x, y, meanwhile = torch.tensor([2.0, 3.0]), torch.tensor(10.0), []

    def function(first: Any, second: Any) -> Any:
        first[1].add_(second)
        meanwhile.extend(x.tolist())
        return first.sum()

    expect(torch.func.functionalize(function)(x, y), 15.0)
    expect([meanwhile, x, y], [[2.0, 3.0], [2.0, 13.0], 10.0])


@claim("func.functionalize-aliased-inputs", docs=FUNCTIONALIZE)
def inputs_that_share_memory_still_do(torch: Torch) -> None:
    """A change to one input shows in another input that is a view of it, as it does without."""

    def function(whole: Any, part: Any) -> Any:
        whole.add_(10)
        return part * 2

    x, y = torch.tensor([2.0, 3.0]), torch.tensor([2.0, 3.0])
    expect(function(x, x[1]), 26.0)
    functional = torch.func.functionalize(function)(y, y[1])
    expect(functional, 26.0)


@claim("func.functionalize-autograd", docs=FUNCTIONALIZE)
def only_the_grad_transform_works_inside(torch: Torch) -> None:
    """functionalize() works over grad(), and raises on backward() and autograd.grad()."""
    func, x = torch.func, torch.tensor([2.0, 3.0], requires_grad=True)
    expect(func.functionalize(func.grad(lambda x: (bump(x) ** 2).sum()))(x), [20.0, 28.0])
    with raises(RuntimeError, like="backward"):
        func.functionalize(lambda x: x.sum().backward())(x)
    with raises(RuntimeError, like="require"):
        func.functionalize(lambda x: torch.autograd.grad(x.sum(), x))(x)


@claim("func.functionalize-captured", docs=FUNCTIONALIZE)
def a_captured_tensor_is_changed_at_once(torch: Torch) -> None:
    """A captured tensor is really changed in place."""
    functionalize, x, total = torch.func.functionalize, torch.tensor(2.0), torch.tensor(5.0)
    meanwhile = []

    def count(x: Any) -> Any:
        total.add_(1)
        meanwhile.append(total.item())
        return x * total

    expect([functionalize(count)(x), meanwhile], [12.0, [6.0]])
    expect(functionalize(lambda x: torch.tensor(5.0).add_(x))(x), 7.0)


@claim("func.functionalize-captured-input", docs=FUNCTIONALIZE)
def an_input_can_be_added_to_a_captured_tensor(torch: Torch) -> None:
    """Adding an input in place to a captured tensor changes that tensor, as in a plain call."""
    total = torch.tensor(5.0)
    torch.func.functionalize(lambda x: total.add_(x))(torch.tensor(2.0))
    expect(total, 7.0)


@claim("func.functionalize-resize", docs=FUNCTIONALIZE)
def a_view_cannot_grow(torch: Torch) -> None:
    """Under functionalize(), resize_() can enlarge a tensor unless it is a view."""
    functionalize, x = torch.func.functionalize, torch.tensor([2.0, 3.0])
    expect(functionalize(lambda x: x.clone().resize_(3).fill_(7))(x), [7.0, 7.0, 7.0])
    with raises(RuntimeError, like="view"):
        functionalize(lambda x: x.clone().view(2).resize_(3))(x)
