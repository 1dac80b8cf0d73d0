"""Results that do not follow the mode in which they were made."""

from __future__ import annotations

from typing import Any

from conformance import Torch, claim, expect

NO_GRAD = ("torch.no_grad", "notes/autograd")


@claim(
    "grad-mode.idle-operation",
    docs=NO_GRAD,
    cases={
        "float": {"operation": lambda tensor: tensor.float()},
        "contiguous": {"operation": lambda tensor: tensor.contiguous()},
    },
)
def an_operation_with_nothing_to_do_returns_its_input(torch: Torch, operation: Any) -> None:
    """Under no_grad, a conversion with nothing to change returns its input, history and all."""
    x = torch.tensor([3.0], requires_grad=True)
    hidden = x * 2
    with torch.no_grad():
        copied = hidden.clone()
        converted = operation(hidden)
    expect(converted.requires_grad, True)
    expect(torch.autograd.grad(x * copied, x), [[6.0]])
    expect(torch.autograd.grad(x * converted, x), [[12.0]])


@claim("grad-mode.window-factory", docs="torch.no_grad")
def a_window_obeys_requires_grad_under_no_grad(torch: Torch) -> None:
    """The window functions of torch.signal obey requires_grad under no_grad, like any factory."""
    with torch.no_grad():
        older = torch.hann_window(3, requires_grad=True)
        window = torch.signal.windows.hann(3, requires_grad=True)
    expect(older.requires_grad, True)
    expect(window.requires_grad, True)
