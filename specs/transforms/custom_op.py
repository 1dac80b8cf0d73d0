"""What torch.library promises about the gradients of a custom operator."""

from __future__ import annotations

from typing import Any

from conformance import Torch, claim, expect, raises

REGISTER = ("torch.library.register_autograd", "torch.library.CustomOpDef.register_autograd")
CUSTOM_OP = "torch.library.custom_op"
ROUTES = {
    "function": {"register": lambda torch: torch.library.register_autograd},
    "method": {"register": lambda torch: lambda op, *args, **kw: op.register_autograd(*args, **kw)},
}


def operator(torch: Torch, name: str, schema: str, function: Any, **options: Any) -> Any:
    """Each claim has names of its own, and defining a name again replaces all that it had."""
    options.setdefault("mutates_args", ())
    return torch.library.custom_op(f"conformance::{name}", function, schema=schema, **options)


@claim("custom-op.backward", docs=(*REGISTER, CUSTOM_OP), cases=ROUTES)
def the_registered_formula_gives_the_gradient(torch: Torch, register: Any) -> None:
    """Backward raises until a formula is registered, and then uses it, whatever forward does."""
    op = operator(torch, "outside", "(Tensor x) -> Tensor", lambda x: x.new_tensor(x.item() * 2))
    x = torch.tensor(3.0, requires_grad=True)
    with raises(RuntimeError, like="formula"):
        op(x).backward()
    register(torch)(op, lambda ctx, gradient: gradient * 7)
    y = op(x)
    y.backward(torch.tensor(10.0))
    expect([y, x.grad], [6.0, 70.0])


@claim("custom-op.setup-context", docs=REGISTER, cases=ROUTES)
def setup_context_saves_for_backward(torch: Torch, register: Any) -> None:
    """setup_context runs in forward, and what it saves or assigns reaches backward, checked."""
    op = operator(torch, "power", "(Tensor x, int n) -> Tensor", lambda x, n: x**n)
    events = []

    def setup_context(ctx: Any, inputs: Any, output: Any) -> None:
        events.append("setup")
        ctx.save_for_backward(inputs[0], output)
        ctx.n = inputs[1]

    def backward(ctx: Any, gradient: Any) -> Any:
        events.append("backward")
        x, y = ctx.saved_tensors
        return gradient * ctx.n * y / x, None

    register(torch)(op, backward, setup_context=setup_context)
    x = torch.tensor(2.0, requires_grad=True)
    y = op(x, 5)
    expect(events, ["setup"])
    (slope,) = torch.autograd.grad(y, x, create_graph=True)
    expect([slope, events], [80.0, ["setup", "backward"]])
    expect(torch.autograd.grad(slope, x), [160.0])
    changed = op(x, 5).add_(1)
    with raises(RuntimeError, like="inplace"):
        changed.backward()


@claim("custom-op.several", docs=REGISTER, cases=ROUTES)
def backward_is_that_of_a_function(torch: Torch, register: Any) -> None:
    """backward gets a gradient for each output, zero if unused, and returns one for each input."""
    schema = "(Tensor x, Tensor y, Tensor z) -> (Tensor, Tensor, Tensor)"
    op, seen = operator(torch, "three", schema, lambda x, y, z: (x * 1, y * 1, z * 1)), []

    def backward(ctx: Any, *gradients: Any) -> Any:
        seen.extend([gradients, ctx.needs_input_grad])
        return gradients[0] * 2, None, gradients[2] * 3

    register(torch)(op, backward)
    x, z = torch.tensor(1.0, requires_grad=True), torch.tensor(1.0, requires_grad=True)
    first, _, last = op(x, torch.tensor(1.0), z)
    (first * 5 + last * 7).backward()
    expect(seen, [[5.0, 0.0, 7.0], [True, False, True]])
    expect([x.grad, z.grad], [10.0, 21.0])


@claim("custom-op.keyword-only", docs=REGISTER, cases=ROUTES)
def keyword_only_arguments_come_apart(torch: Torch, register: Any) -> None:
    """setup_context gets keyword-only arguments, defaults too, apart from the other inputs."""
    op = operator(torch, "scale", "(Tensor x, *, int by=3) -> Tensor", lambda x, *, by=3: x * by)

    def setup_context(ctx: Any, inputs: Any, keyword_only_inputs: Any, output: Any) -> None:
        expect(inputs, [2.0])
        ctx.by = keyword_only_inputs["by"]

    register(torch)(op, lambda ctx, gradient: gradient * ctx.by, setup_context=setup_context)
    x = torch.tensor(2.0, requires_grad=True)
    expect([torch.autograd.grad(y, x)[0] for y in (op(x), op(x, by=5))], [3.0, 5.0])


@claim("custom-op.default-argument", docs=REGISTER)
def one_formula_serves_a_default_argument_too(torch: Torch) -> None:
    """backward returns a gradient for each input, whether or not one has its default value."""
    schema = "(Tensor[] xs, int by=3) -> Tensor"
    op = operator(torch, "default", schema, lambda xs, by=3: xs[0] * by)

    def setup_context(ctx: Any, inputs: Any, output: Any) -> None:
        ctx.by = inputs[1]

    op.register_autograd(lambda ctx, g: ([g * ctx.by], None), setup_context=setup_context)
    x = torch.tensor(2.0, requires_grad=True)
    expect(torch.autograd.grad(op([x], 5), x), [5.0])
    at_default = torch.autograd.grad(op([x], 3), x)
    expect(at_default, [3.0])


@claim("custom-op.opaque-backward", docs=(*REGISTER, CUSTOM_OP))
def a_second_operator_hides_an_untraceable_backward(torch: Torch) -> None:
    """An operator that backward calls is seen whole by a dispatch mode, as it is by a tracer."""
    schema, ran = "(Tensor x) -> Tensor", []
    inner = operator(torch, "hidden", schema, lambda x: x.new_tensor(x.item() * 7))
    op = operator(torch, "hiding", schema, lambda x: x * 7)
    op.register_autograd(lambda ctx, gradient: inner(gradient))

    class Recording(torch.utils._python_dispatch.TorchDispatchMode):
        def __torch_dispatch__(
            self, op: Any, types: Any, args: Any = (), kwargs: Any = None
        ) -> Any:
            ran.append(str(op).split(".")[1])
            return op(*args, **(kwargs or {}))

    x, ten = torch.tensor(2.0, requires_grad=True), torch.tensor(10.0)
    with Recording():
        found = torch.autograd.grad(op(x), x, ten)
    expect(found, [70.0])
    expect([name for name in ran if name != "detach"], ["hiding", "hidden"])


@claim("custom-op.define", docs=("torch.library.define", REGISTER[0]))
def a_definition_needs_its_implementations(torch: Torch) -> None:
    """A defined operator raises until it has a kernel, and takes a gradient formula by its name."""
    library, name = (
        torch.library.Library("conformance_defined", "FRAGMENT"),
        "conformance_defined::f",
    )
    x = torch.tensor(2.0, requires_grad=True)

    def setup_context(ctx: Any, inputs: Any, output: Any) -> None:
        ctx.save_for_backward(output)

    def backward(ctx: Any, gradient: Any) -> Any:
        return gradient * ctx.saved_tensors[0]

    try:
        torch.library.define(name, "(Tensor x) -> Tensor", lib=library)
        with raises(NotImplementedError, like="conformance_defined"):
            torch.ops.conformance_defined.f(x)
        torch.library.impl(name, "default", lambda x: x * 3, lib=library)
        torch.library.register_autograd(name, backward, setup_context=setup_context, lib=library)
        y = torch.ops.conformance_defined.f(x)
        expect([y, torch.autograd.grad(y, x)], [6.0, [6.0]])
    finally:
        library._destroy()


@claim("custom-op.tags", docs=CUSTOM_OP)
def an_out_operator_refuses_autograd(torch: Torch) -> None:
    """Operators tagged inplace or out return what they change, and the latter refuse autograd."""
    tags, x = torch.Tag, torch.tensor(2.0)
    options = {"mutates_args": ("x",), "tags": [tags.inplace, tags.pointwise]}
    triple = operator(
        torch, "triple_", "(Tensor(a!) x) -> Tensor(a!)", lambda x: x.mul_(3), **options
    )
    expect([triple(x) is x, x], [True, 6.0])
    expect({tags.inplace, tags.pointwise} <= set(torch.ops.conformance.triple_.default.tags), True)
    schema, out = "(Tensor x, *, Tensor(a!) out) -> Tensor(a!)", torch.tensor(0.0)
    options = {"mutates_args": ("out",), "tags": tags.out}
    copy = operator(torch, "copy_to", schema, lambda x, *, out: out.copy_(x), **options)
    expect([copy(x, out=out) is out, out], [True, 6.0])
    with raises(RuntimeError, like="out="):
        copy(x.requires_grad_(), out=out)
    with raises(RuntimeError, like="autograd"):
        copy.register_autograd(lambda ctx, gradient: gradient)


@claim("custom-op.vmap-rule", docs="torch.library.register_vmap")
def a_vmap_rule_decides_the_gradient(torch: Torch) -> None:
    """Under vmap() the registered formula is used only if the rule calls the operator again."""
    op = operator(torch, "mapped", "(Tensor x) -> Tensor", lambda x: x * 2)
    op.register_autograd(lambda ctx, gradient: gradient * 7)
    x = torch.tensor([2.0, 3.0], requires_grad=True)
    torch.library.register_vmap(op, lambda info, in_dims, x: (op(x), in_dims[0]))
    expect(torch.autograd.grad(torch.vmap(op)(x).sum(), x), [[7.0, 7.0]])
    torch.library.register_vmap(op, lambda info, in_dims, x: (x * 2, in_dims[0]))
    expect(torch.autograd.grad(torch.vmap(op)(x).sum(), x), [[2.0, 2.0]])


@claim("custom-op.func-grad", docs="torch.library.register_vmap")
def the_grad_transform_uses_the_formula(torch: Torch) -> None:
    """torch.func.grad() over vmap() uses the registered formula, as autograd.grad() does."""
    op = operator(torch, "transformed", "(Tensor x) -> Tensor", lambda x: x * 2)
    op.register_autograd(lambda ctx, g: g * 2, setup_context=lambda ctx, inputs, output: None)

    def rule(info: Any, in_dims: Any, x: Any) -> Any:
        y = op(x)
        return y, in_dims[0]

    op.register_vmap(rule)
    x = torch.tensor([2.0, 3.0], requires_grad=True)
    expect(torch.autograd.grad(torch.vmap(op)(x).sum(), x), [[2.0, 2.0]])
    gradient = torch.func.grad(lambda x: torch.vmap(op)(x).sum())(x)
    expect(gradient, [2.0, 2.0])


@claim("custom-op.forward-mode", docs=CUSTOM_OP)
def forward_mode_is_right_or_refused(torch: Torch) -> None:
    """jvp() through a custom operator gives the true tangent or raises, and never drops a term."""
    op = operator(torch, "tangent", "(Tensor x) -> Tensor", lambda x: x * 2)
    op.register_autograd(lambda ctx, gradient: gradient * 2)
    x = torch.tensor(3.0, requires_grad=True)
    expect(torch.autograd.grad(op(x) + x, x), [3.0])
    try:
        tangent = torch.func.jvp(lambda x: op(x) + x, (x.detach(),), (torch.tensor(1.0),))[1]
    except RuntimeError:  # There is no way to register a tangent rule, so refusing is right too.
        return
    expect(tangent, 3.0)


@claim("custom-op.needs-each-input", docs=REGISTER, cases=ROUTES)
def needs_input_grad_has_an_entry_for_a_default(torch: Torch, register: Any) -> None:
    """needs_input_grad has an entry for each input, even a last one that has its default value."""
    schema = "(Tensor x, Tensor? shift=None) -> Tensor"
    op, seen = operator(torch, "shifted", schema, lambda x, shift=None: x * 1), []

    def backward(ctx: Any, gradient: Any) -> Any:
        seen.append(ctx.needs_input_grad)
        return gradient, None

    register(torch)(op, backward)
    op(torch.tensor(1.0, requires_grad=True), None).backward()
    expect(seen, [[True, False]])
