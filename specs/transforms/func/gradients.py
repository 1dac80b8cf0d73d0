"""torch.func's grad, grad_and_value and vjp, and what all its derivatives share."""

from __future__ import annotations

from typing import Any

from conformance import Torch, claim, expect, raises

GRAD = "torch.func.grad"
BOTH = (GRAD, "torch.func.grad_and_value")
VJP = "torch.func.vjp"
JACREV = "torch.func.jacrev"
JACOBIANS = (JACREV, "torch.func.jacfwd")
TOUR = "func.whirlwind_tour"
LIMITS = "func.ux_limitations"


@claim("func.grad", docs=(GRAD, TOUR))
def grad_differentiates_by_the_first_argument(torch: Torch) -> None:
    """grad() gives the gradient by the first argument, in its structure, and fills no .grad."""
    x, y = torch.tensor([2.0, 3.0], requires_grad=True), torch.tensor([5.0, 7.0])
    expect(torch.func.grad(lambda x, y: (x * x * y).sum())(x, y), [20.0, 42.0])
    expect(torch.func.grad(lambda x, by=1: (x * by).sum())(x, by=4), [4.0, 4.0])
    expect(x.grad, None)
    found = torch.func.grad(lambda p: (p["a"] * p["b"][0]).sum())({"a": x, "b": [y, y]})
    expect([found["a"], found["b"]], [[5.0, 7.0], [[2.0, 3.0], [0.0, 0.0]]])


@claim("func.grad-argnums", docs=GRAD)
def argnums_selects_and_orders_the_gradients(torch: Torch) -> None:
    """An integer argnums gives one gradient, and a tuple gives a tuple in its own order."""
    point = torch.tensor(2.0), torch.tensor(3.0), torch.tensor(5.0)

    def gradient(argnums: Any) -> Any:
        return torch.func.grad(lambda x, y, z: x * y * z, argnums=argnums)(*point)

    expect([gradient(0), gradient(1), gradient(2)], [15.0, 10.0, 6.0])
    expect(gradient((2, 0)), [6.0, 15.0])
    expect(gradient((1,)), [10.0])
    expect(isinstance(gradient((0, 1)), tuple), True)


@claim("func.grad-aux", docs=GRAD)
def grad_returns_the_auxiliary_tensors_second(torch: Torch) -> None:
    """With has_aux the result is (gradients, aux), and without it a pair is refused."""
    x, y = torch.tensor(3.0), torch.tensor(5.0)

    def function(x: Any, y: Any) -> Any:
        return x * x * y, [x * 7, y + 1]

    expect(torch.func.grad(function, has_aux=True)(x, y), [30.0, [21.0, 6.0]])
    expect(torch.func.grad(function, (1, 0), has_aux=True)(x, y), [[9.0, 30.0], [21.0, 6.0]])
    with raises(RuntimeError, like="tensor"):
        torch.func.grad(function)(x, y)


@claim("func.grad-nested", docs=(GRAD, TOUR))
def nested_grads_are_higher_derivatives(torch: Torch) -> None:
    """Nested grad() gives higher and mixed derivatives, and keeps its levels apart."""
    grad, x, y = torch.func.grad, torch.tensor(2.0), torch.tensor(3.0)
    expect(grad(grad(lambda x: x**5))(x), 160.0)
    expect(grad(grad(grad(lambda x: x**5)))(x), 240.0)
    expect(grad(grad(lambda x, y: x**3 * y**2), argnums=1)(x, y), 72.0)
    expect(grad(lambda x: x * grad(lambda y: x + y)(x))(x), 1.0)


@claim("func.grad-and-value", docs=BOTH[1])
def grad_and_value_puts_the_gradient_first(torch: Torch) -> None:
    """grad_and_value() gives (gradient, value), for the arguments that argnums names."""
    x, y = torch.tensor(3.0), torch.tensor(5.0)

    def result(**options: Any) -> Any:
        return torch.func.grad_and_value(lambda x, y: x * x * y, **options)(x, y)

    expect(result(), [30.0, 45.0])
    expect(result(argnums=1), [9.0, 45.0])
    expect(result(argnums=(1, 0)), [[9.0, 30.0], 45.0])


@claim("func.grad-and-value-aux", docs=BOTH[1])
def grad_and_value_pairs_the_value_with_aux(torch: Torch) -> None:
    """With has_aux the result is (gradient, (value, aux)), and without it a pair is refused."""
    x = torch.tensor(3.0)
    expect(torch.func.grad_and_value(lambda x: (x * x, x * 7), has_aux=True)(x), [6.0, [9.0, 21.0]])
    with raises(RuntimeError, like="tensor"):
        torch.func.grad_and_value(lambda x: (x * x, x * 7))(x)


@claim("func.output-has-no-dimension", docs=(*BOTH, TOUR))
def one_element_with_a_dimension_is_refused(torch: Torch) -> None:
    """grad() and grad_and_value() take an output of shape (), and refuse one of shape (1,)."""
    x = torch.tensor([3.0])
    expect(torch.func.grad(lambda x: (x * x).sum())(x), [6.0])
    with raises(RuntimeError, like="scalar"):
        torch.func.grad(lambda x: x * x)(x)
    with raises(RuntimeError, like="scalar"):
        torch.func.grad_and_value(lambda x: x * x)(x)
    with raises(RuntimeError, like="scalar"):
        torch.func.grad(lambda x: (x * x, x), has_aux=True)(x)


@claim("func.aux-holds-only-tensors", docs=(*BOTH, *JACOBIANS, VJP, "torch.func.jvp"))
def auxiliary_objects_must_be_tensors(torch: Torch) -> None:
    """Every transform with has_aux takes a container of tensors, and refuses a number in it."""
    func, x = torch.func, torch.tensor(3.0)
    transforms: tuple[Any, ...] = (
        lambda f: func.grad(f, has_aux=True)(x),
        lambda f: func.grad_and_value(f, has_aux=True)(x)[1],
        lambda f: func.jacrev(f, has_aux=True)(x),
        lambda f: func.jacfwd(f, has_aux=True)(x),
        lambda f: func.vjp(f, x, has_aux=True),
        lambda f: func.jvp(f, (x,), (x,), has_aux=True),
    )
    for transform in transforms:
        expect(transform(lambda x: (x * x, {"count": x + 1}))[-1]["count"], 4.0)
        with raises(RuntimeError, like="tensors"):
            transform(lambda x: (x * x, {"count": 4}))


@claim(
    "func.no-grad",
    docs=(GRAD, JACREV, VJP),
    cases={
        "grad": {"slope": lambda func, f, x: func.grad(f)(x)},
        "jacrev": {"slope": lambda func, f, x: func.jacrev(f)(x)},
        "vjp": {"slope": lambda func, f, x: func.vjp(f, x)[1](x / x)[0]},
    },
)
def only_the_inner_no_grad_counts(torch: Torch, slope: Any) -> None:
    """A reverse-mode transform obeys no_grad inside its function, and ignores the mode outside."""
    func, x = torch.func, torch.tensor(3.0)

    def function(x: Any) -> Any:
        with torch.no_grad():
            constant = x * 10
        return x * x + constant

    expect(slope(func, function, x), 6.0)
    with torch.no_grad():
        expect(slope(func, function, x), 6.0)
        expect(torch.is_grad_enabled(), False)
    with torch.inference_mode():
        expect(slope(func, function, x), 6.0)


@claim("func.outer-graph", docs="torch.func.functional_call")
def gradient_is_tracked_only_if_its_input_is(torch: Torch) -> None:
    """The result of grad() can be differentiated by backward() unless its input was detached."""
    x = torch.tensor(2.0, requires_grad=True)
    torch.func.grad(lambda x: x**4)(x).backward()
    expect(x.grad, 48.0)
    untracked = torch.func.grad(lambda x: x**4)(x.detach())
    expect([untracked, untracked.grad_fn], [32.0, None])
    with raises(RuntimeError, like="require"):
        untracked.backward()


@claim("func.vjp", docs=(VJP, TOUR))
def vjp_returns_the_output_and_a_pullback(torch: Torch) -> None:
    """vjp() gives the output and a reusable function from a cotangent to a tuple of products."""
    matrix, x = torch.tensor([[1.0, 2.0], [3.0, 5.0]]), torch.tensor([7.0, 1.0])
    output, pull = torch.func.vjp(lambda x: matrix @ x, x)
    expect(output, [9.0, 26.0])
    expect(pull(torch.tensor([1.0, 10.0])), [[31.0, 52.0]])
    expect(pull(torch.tensor([0.0, 1.0])), [[3.0, 5.0]])
    expect(isinstance(pull(x), tuple), True)
    expect(torch.func.vjp(lambda x: (x * x).sum(), x)[1](torch.tensor(1.0)), [[14.0, 2.0]])


@claim("func.vjp-primals", docs=VJP)
def vjp_differentiates_by_every_primal(torch: Torch) -> None:
    """vjp() takes the primals itself, as tensors, and gives one product for each in order."""
    x, y = torch.tensor(2.0), torch.tensor(3.0)

    def function(x: Any, y: Any, scale: int = 10) -> Any:
        return x * y * scale

    output, pull = torch.func.vjp(function, x, y)
    expect([output, pull(torch.tensor(5.0))], [60.0, [150.0, 100.0]])
    with raises(ValueError, like="tensor"):
        torch.func.vjp(function, x, 3)
    with raises(TypeError, like="missing"):
        torch.func.vjp(function)


@claim("func.vjp-outputs", docs=VJP)
def each_output_has_its_cotangent(torch: Torch) -> None:
    """The cotangents mirror a tuple or a dict of outputs, which may hold only tensors."""
    x, one, ten = torch.tensor(3.0), torch.tensor(1.0), torch.tensor(10.0)
    output, pull = torch.func.vjp(lambda x: (x * x, x * 2), x)
    expect([output, pull((one, ten))], [[9.0, 6.0], [26.0]])
    output, pull = torch.func.vjp(lambda x: {"a": x * x, "b": [x * 2]}, x)
    expect([output["b"], pull({"a": ten, "b": [one]})], [[6.0], [62.0]])
    with raises(RuntimeError, like="tensors"):
        torch.func.vjp(lambda x: (x, 2), x)


@claim("func.vjp-aux", docs=VJP)
def vjp_returns_aux_third(torch: Torch) -> None:
    """With has_aux, vjp() gives (output, function, aux), and aux takes no cotangent."""
    x = torch.tensor(3.0)
    output, pull, aux = torch.func.vjp(lambda x: (x * x, x * 7), x, has_aux=True)
    expect([output, pull(torch.tensor(2.0)), aux], [9.0, [12.0], 21.0])
    expect(torch.func.vjp(lambda x: (x * x, x * 7), x)[0], [9.0, 21.0])


@claim("func.autograd-inside", docs=LIMITS)
def autograd_inside_a_transform_works_or_raises(torch: Torch) -> None:
    """autograd.grad() works inside grad() but not vmap() or jvp(), and backward() raises."""
    func, x = torch.func, torch.tensor([2.0, 3.0], requires_grad=True)

    def slope(x: Any) -> Any:
        return torch.autograd.grad((x**3).sum(), x, create_graph=True)[0].sum()

    def filling_grad(x: Any) -> Any:
        x.sum().backward()
        return x.sum()

    expect(func.grad(slope)(x), [12.0, 18.0])
    with raises(RuntimeError, like="require"):
        func.vmap(slope)(x)
    with raises(RuntimeError, like="require"):
        func.jvp(slope, (x.detach(),), (x.detach(),))
    with raises(RuntimeError, like="backward"):
        func.grad(filling_grad)(x)
    with raises(RuntimeError, like="backward"):
        func.vmap(lambda x: x.sum().backward())(x)


@claim("func.values-may-steer", docs=LIMITS)
def derivatives_allow_what_depends_on_values(torch: Torch) -> None:
    """Branches, item() and nonzero() on an input work under grad, vjp, jvp, jacfwd and hessian."""
    func, x = torch.func, torch.tensor([0.0, 2.0])

    def function(x: Any) -> Any:
        kept = x[x.nonzero()[0, 0]]
        return kept**3 if kept.item() > 1 else -kept

    expect(func.grad(function)(x), [0.0, 12.0])
    expect(func.vjp(function, x)[1](torch.tensor(1.0)), [[0.0, 12.0]])
    expect(func.jvp(function, (x,), (x,)), [8.0, 24.0])
    expect(func.jacfwd(function)(x), [0.0, 12.0])
    expect(func.hessian(function)(x), [[0.0, 0.0], [0.0, 12.0]])


@claim("func.writes-under-grad", docs=LIMITS)
def grad_allows_writes_only_to_its_own_tensors(torch: Torch) -> None:
    """Under grad() a tensor made inside may change in place; a captured one or out= raises."""
    grad, x, captured = torch.func.grad, torch.tensor(3.0), torch.zeros(())
    expect(grad(lambda x: torch.ones(()).add_(x * x))(x), 6.0)
    with raises(RuntimeError, like="captured"):
        grad(lambda x: captured.add_(x * x))(x)
    with raises(RuntimeError, like="out="):
        grad(lambda x: torch.mul(x, x, out=torch.zeros(())))(x)


@claim("func.debug-unwrap", docs="torch.func.debug_unwrap")
def debug_unwrap_shows_the_plain_tensor(torch: Torch) -> None:
    """debug_unwrap() gives the whole batch behind an example, through every transform around it."""
    func, seen = torch.func, []

    def function(x: Any) -> Any:
        seen.append(func.debug_unwrap(x).tolist())
        return x * x

    func.vmap(func.grad(function))(torch.tensor([2.0, 3.0]))
    func.grad(function)(torch.tensor(5.0))
    expect(seen, [[2.0, 3.0], 5.0])
