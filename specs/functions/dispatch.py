"""Where autograd stands among the ways of intercepting an operator."""

from __future__ import annotations

from typing import Any

from conformance import Torch, claim, expect

EXTENDING = "notes/extending"


@claim("dispatch.below-autograd", docs=EXTENDING)
def a_dispatch_handler_supplies_only_the_value(torch: Torch) -> None:
    """Autograd attaches the operator's own derivative to whatever __torch_dispatch__ returns."""
    recorded = []

    class Scaled(torch.utils._python_dispatch.TorchDispatchMode):
        def __torch_dispatch__(self, func: Any, types: Any, args: Any, kwargs: Any = None) -> Any:
            result = func(*args, **(kwargs or {})) * 10
            recorded.append(result.requires_grad)
            return result

    x = torch.tensor(3.0, requires_grad=True)
    with Scaled():
        y = x * x
    expect(recorded, [False])
    expect(y, 90.0)
    expect(torch.autograd.grad(y, x), [6.0])


@claim("dispatch.composite-is-decomposed", docs=EXTENDING)
def a_composite_operator_reaches_the_handler_in_parts(torch: Torch) -> None:
    """matmul has no derivative of its own: __torch_dispatch__ and the graph both get its mm."""
    seen = []

    class Watching(torch.utils._python_dispatch.TorchDispatchMode):
        def __torch_dispatch__(self, func: Any, types: Any, args: Any, kwargs: Any = None) -> Any:
            seen.append(str(func))
            return func(*args, **(kwargs or {}))

    x = torch.tensor([[3.0]], requires_grad=True)
    with Watching():
        y = torch.matmul(x, x)
    expect(seen, ["aten.mm.default"])
    expect(y.grad_fn.name(), "MmBackward0")
    expect(torch.autograd.grad(y, x), [[[6.0]]])
