"""A user's own operator, whose formulas are right: the laws then check what surrounds them."""

from __future__ import annotations

from .rows import at, row

# One expression, like every call of the table.
CUBE = """type("Cube", (torch.autograd.Function,), dict(
        generate_vmap_rule=True,
        forward=staticmethod(lambda t: t**3),
        setup_context=staticmethod(
            lambda ctx, inputs, _: (ctx.save_for_backward(*inputs), ctx.save_for_forward(*inputs))
        ),
        backward=staticmethod(lambda ctx, grad: 3 * ctx.saved_tensors[0] ** 2 * grad),
        jvp=staticmethod(lambda ctx, tangent: 3 * ctx.saved_tensors[0] ** 2 * tangent),
    )).apply(x)"""

ROWS = row("autograd.Function", {"cube": CUBE}, at(x=[2.0, -0.5]))
