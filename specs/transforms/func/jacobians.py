"""torch.func's jacrev, jacfwd, hessian, jvp and linearize."""

from __future__ import annotations

from typing import Any

from conformance import Torch, claim, expect, raises

JACREV = "torch.func.jacrev"
JACFWD = "torch.func.jacfwd"
HESSIAN = "torch.func.hessian"
JVP = "torch.func.jvp"
LINEARIZE = "torch.func.linearize"
TOUR = "func.whirlwind_tour"
MODES = {"jacrev": {"name": "jacrev"}, "jacfwd": {"name": "jacfwd"}}


@claim("func.jacobian", docs=(JACREV, JACFWD, TOUR), cases=MODES)
def jacobian_has_a_row_for_each_output(torch: Torch, name: str) -> None:
    """The Jacobian is by the first argument, with the dimensions of the output first."""
    jacobian = getattr(torch.func, name)
    matrix, x = torch.tensor([[1.0, 2.0], [3.0, 5.0], [7.0, 0.0]]), torch.tensor([2.0, 3.0])
    expect(jacobian(lambda x, m: m @ (x * x))(x, matrix), [[4.0, 12.0], [12.0, 30.0], [28.0, 0.0]])
    expect(jacobian(lambda x: x**3)(x), [[12.0, 0.0], [0.0, 27.0]])
    expect(jacobian(lambda x, n: (x.prod(), x[1] * n))(x, 5), [[3.0, 2.0], [0.0, 5.0]])


@claim("func.jacobian-argnums", docs=(JACREV, JACFWD), cases=MODES)
def argnums_selects_and_orders_the_jacobians(torch: Torch, name: str) -> None:
    """An integer argnums gives one Jacobian, and a tuple gives a tuple of them for each output."""
    jacobian, x, y = getattr(torch.func, name), torch.tensor([2.0, 3.0]), torch.tensor(5.0)
    expect(jacobian(torch.mul, argnums=1)(x, y), [2.0, 3.0])
    expect(jacobian(torch.mul, argnums=(1,))(x, y), [[2.0, 3.0]])
    expect(jacobian(torch.mul, argnums=(1, 0))(x, y), [[2.0, 3.0], [[5.0, 0.0], [0.0, 5.0]]])
    of_two = jacobian(lambda x, y: (x[0] * y, y * y), argnums=(0, 1))(x, y)
    expect(of_two, [[[5.0, 0.0], 2.0], [[0.0, 0.0], 10.0]])


@claim("func.jacobian-aux", docs=(JACREV, JACFWD), cases=MODES)
def aux_is_returned_and_not_differentiated(torch: Torch, name: str) -> None:
    """With has_aux the result is (Jacobian, aux); by default both outputs are differentiated."""
    jacobian, x = getattr(torch.func, name), torch.tensor([2.0, 3.0])

    def function(x: Any) -> Any:
        return x.prod(), x * x

    expect(jacobian(function, has_aux=True)(x), [[3.0, 2.0], [4.0, 9.0]])
    expect(jacobian(function)(x), [[3.0, 2.0], [[4.0, 0.0], [0.0, 6.0]]])


@claim("func.jacobian-batched", docs=(JACREV, JACFWD, TOUR), cases=MODES)
def vmap_gives_a_jacobian_for_each_example(torch: Torch, name: str) -> None:
    """vmap() over a Jacobian gives the Jacobian of each example."""
    jacobian, rows = getattr(torch.func, name), torch.tensor([[2.0, 3.0], [5.0, 7.0]])
    found = torch.func.vmap(jacobian(lambda x: x * x[0]))(rows)
    expect(found, [[[4.0, 0.0], [3.0, 2.0]], [[10.0, 0.0], [7.0, 5.0]]])


@claim("func.jacobian-nested", docs=(JACREV, JACFWD, HESSIAN, TOUR))
def two_jacobians_make_a_hessian(torch: Torch) -> None:
    """All four nestings of jacrev() and jacfwd() give the Hessian."""
    func, x = torch.func, torch.tensor([2.0, 3.0])
    for outer in (func.jacrev, func.jacfwd):
        for inner in (func.jacrev, func.jacfwd):
            expect(outer(inner(lambda x: x[0] ** 3 * x[1]))(x), [[36.0, 12.0], [12.0, 0.0]])


@claim("func.jacobian-takes-no-keywords", docs=(JACREV, JACFWD, HESSIAN))
def keyword_arguments_are_refused(torch: Torch) -> None:
    """The function that jacrev(), jacfwd() or hessian() returns takes only positional arguments."""
    func, x = torch.func, torch.tensor(3.0)
    for transform, expected in ((func.jacrev, 30.0), (func.jacfwd, 30.0), (func.hessian, 10.0)):
        derivative = transform(lambda x, scale=1: x * x * scale)
        expect(derivative(x, 5), expected)
        try:
            derivative(x, scale=5)
            refused = False
        except TypeError:  # Not raises(), to which an unknown keyword is a missing feature.
            refused = True
        expect(refused, True)


@claim("func.which-mode", docs=(JACREV, JACFWD, HESSIAN, JVP, TOUR))
def each_transform_uses_its_own_mode(torch: Torch) -> None:
    """jacrev() uses backward, jacfwd() and jvp() use jvp, and hessian() is jvp over backward."""

    class Disagreeing(torch.autograd.Function):
        generate_vmap_rule = True

        @staticmethod
        def forward(x: Any) -> Any:
            return x.clone()

        @staticmethod
        def setup_context(ctx: Any, inputs: Any, output: Any) -> None:
            ctx.save_for_backward(*inputs)
            ctx.save_for_forward(*inputs)

        @staticmethod
        def backward(ctx: Any, gradient: Any) -> Any:
            return gradient * 5 * Disagreeing.apply(*ctx.saved_tensors)

        @staticmethod
        def jvp(ctx: Any, tangent: Any) -> Any:
            return tangent * 7

    func, x = torch.func, torch.tensor(2.0)
    expect(func.jacrev(Disagreeing.apply)(x), 10.0)
    expect(func.jacfwd(Disagreeing.apply)(x), 7.0)
    expect(func.jvp(Disagreeing.apply, (x,), (x,))[1], 14.0)
    expect(func.hessian(Disagreeing.apply)(x), 35.0)


@claim("func.jacrev-chunks", docs=JACREV)
def chunk_size_is_the_number_of_rows_in_a_pass(torch: Torch) -> None:
    """jacrev() runs one backward pass for each chunk of rows, and gives the same Jacobian."""
    jacrev, x = torch.func.jacrev, torch.tensor([2.0, 3.0, 5.0])
    passes: list[None] = []

    def function(x: Any) -> Any:
        y = x * x[0]
        y.register_hook(lambda gradient: passes.append(None))
        return y

    for options, count in (({}, 1), ({"chunk_size": 1}, 3), ({"chunk_size": 2}, 2)):
        passes.clear()
        expect(jacrev(function, **options)(x), [[4.0, 0.0, 0.0], [3.0, 2.0, 0.0], [5.0, 0.0, 2.0]])
        expect(len(passes), count)


@claim("func.jacrev-row-by-row", docs=JACREV)
def chunks_of_one_escape_vmap(torch: Torch) -> None:
    """With chunk_size=1 the backward pass may call item(), which vmap() otherwise refuses."""
    jacrev, x, seen = torch.func.jacrev, torch.tensor([2.0, 3.0]), []

    def function(x: Any) -> Any:
        y = x * x
        y.register_hook(lambda gradient: seen.append(gradient[0].item()))
        return y

    expect(jacrev(function, chunk_size=1)(x), [[4.0, 0.0], [0.0, 6.0]])
    expect(seen, [1.0, 0.0])
    with raises(RuntimeError, like="item"):
        jacrev(function)(x)


@claim("func.jacfwd-randomness", docs=(JACFWD, TOUR))
def jacfwd_needs_to_be_told_about_randomness(torch: Torch) -> None:
    """jacfwd() refuses a random function, unless its columns are to share or not share a draw."""
    func, x = torch.func, torch.ones(2)
    torch.manual_seed(0)

    def noisy(x: Any) -> Any:
        return x.sum() * torch.rand(())

    def distinct(jacobian: Any) -> int:
        return len(set(jacobian(x).tolist()))

    expect(distinct(func.jacrev(noisy)), 1)
    expect(distinct(func.jacfwd(noisy, randomness="same")), 1)
    expect(distinct(func.jacfwd(noisy, randomness="different")), 2)
    with raises(RuntimeError, like="random"):
        func.jacfwd(noisy)(x)
    with raises(RuntimeError, like="random"):
        func.jacfwd(noisy, randomness="error")(x)
    with raises(RuntimeError, like="random"):
        func.jacfwd(noisy, randomness="other")(x)


@claim("func.jacfwd-ignores-no-grad", docs=TOUR)
def the_two_jacobians_differ_under_no_grad(torch: Torch) -> None:
    """What a function computes under no_grad is a constant to jacrev(), but not to jacfwd()."""
    func, x = torch.func, torch.tensor(3.0)

    def function(x: Any) -> Any:
        with torch.no_grad():
            offset = x * 10
        return x * x + offset

    expect([func.jacrev(function)(x), func.jacfwd(function)(x)], [6.0, 16.0])


@claim("func.missing-forward-rule", docs=(JACFWD, HESSIAN, JVP))
def reverse_mode_covers_what_forward_mode_lacks(torch: Torch) -> None:
    """Forward mode raises on igamma, which has no tangent rule, where jacrev() succeeds."""
    func, log_two, one = torch.func, torch.tensor(0.6931471805599453), torch.tensor(1.0)

    def function(x: Any) -> Any:
        return torch.igamma(one, x)  # 1 - exp(-x)

    expect(func.jacrev(function)(log_two), 0.5)
    expect(func.jacrev(func.jacrev(function))(log_two), -0.5)
    with raises(NotImplementedError, like="forward AD"):
        func.jvp(function, (log_two,), (one,))
    with raises(NotImplementedError, like="forward AD"):
        func.jacfwd(function)(log_two)
    with raises(NotImplementedError, like="forward AD"):
        func.hessian(function)(log_two)


@claim("func.hessian", docs=(HESSIAN, TOUR))
def hessian_has_a_block_for_each_pair_of_arguments(torch: Torch) -> None:
    """hessian() is by the first argument, or by those in argnums, for each output element."""
    hessian, x, y = torch.func.hessian, torch.tensor(2.0), torch.tensor(3.0)

    def function(x: Any, y: Any) -> Any:
        return x**3 * y**2

    expect(hessian(function)(x, y), 108.0)
    expect(hessian(function, argnums=1)(x, y), 16.0)
    expect(hessian(function, argnums=(1, 0))(x, y), [[16.0, 72.0], [72.0, 108.0]])
    vector = torch.stack([x, y])
    expect(hessian(lambda v: function(v[0], v[1]))(vector), [[108.0, 72.0], [72.0, 16.0]])
    expect(hessian(lambda x: (x**3 * vector, x * x))(x), [[24.0, 36.0], 2.0])


@claim("func.jvp", docs=(JVP, TOUR))
def jvp_returns_the_output_and_its_tangent(torch: Torch) -> None:
    """jvp() gives the output and the Jacobian times the tangents, summed over the inputs."""
    jvp, matrix = torch.func.jvp, torch.tensor([[1.0, 2.0], [3.0, 5.0]])
    x, tangent = torch.tensor([7.0, 1.0]), torch.tensor([1.0, 10.0])
    expect(jvp(lambda x: matrix @ x, (x,), (tangent,)), [[9.0, 26.0], [21.0, 53.0]])
    expect(jvp(lambda t: t * t * x, (x[0],), (tangent[0],))[1], [98.0, 14.0])
    both = jvp(lambda a, b: (a * b, a - b), tuple(x), tuple(tangent))
    expect(both, [[7.0, 6.0], [71.0, -9.0]])


@claim("func.jvp-arguments", docs=JVP)
def tangents_mirror_the_primals(torch: Torch) -> None:
    """The primals are tensors, and the tangents have their structure and their sizes."""
    jvp, x, y = torch.func.jvp, torch.tensor([2.0, 3.0]), torch.tensor(5.0)
    expect(
        jvp(lambda p: p["a"] * p["b"], ({"a": x, "b": y},), ({"a": x, "b": y},))[1], [20.0, 30.0]
    )
    with raises(RuntimeError, like="structure"):
        jvp(torch.mul, (x, y), (x,))
    with raises(RuntimeError, like="size"):
        jvp(torch.mul, (x, y), (y, y))
    with raises(RuntimeError, like="tensors"):
        jvp(torch.mul, (x, 5.0), (x, 1.0))


@claim("func.jvp-aux", docs=JVP)
def jvp_returns_aux_third(torch: Torch) -> None:
    """With has_aux, jvp() gives (output, tangent, aux); by default both outputs get a tangent."""
    point = (torch.tensor(3.0),), (torch.tensor(2.0),)
    expect(torch.func.jvp(lambda x: (x * x, x * 7), *point, has_aux=True), [9.0, 12.0, 21.0])
    expect(torch.func.jvp(lambda x: (x * x, x * 7), *point), [[9.0, 21.0], [12.0, 14.0]])


@claim("func.linearize", docs=LINEARIZE)
def linearize_evaluates_twice_and_never_again(torch: Torch) -> None:
    """linearize() runs the function twice, and gives its value and a reusable jvp at that point."""
    linearize, x, y = torch.func.linearize, torch.tensor(2.0), torch.tensor(3.0)
    calls: list[None] = []

    def product(x: Any, y: Any) -> Any:
        calls.append(None)
        return x * y

    output, push = linearize(product, x, y)
    expect([output, len(calls)], [6.0, 2])
    expect(push(torch.tensor(1.0), torch.tensor(10.0)), 23.0)
    expect(push(torch.tensor(5.0), torch.tensor(0.0)), 15.0)
    expect(len(calls), 2)


@claim("func.linearize-in-place", docs=LINEARIZE)
def linearize_agrees_with_jvp_after_a_write(torch: Torch) -> None:
    """The function from linearize() gives the jvp each time, even if an intermediate is changed."""
    x, one = torch.tensor(2.0), torch.tensor(1.0)

    def function(x: Any) -> Any:
        y = x.clone()
        y += 1
        return y * y

    expect(torch.func.jvp(function, (x,), (one,))[1], 6.0)
    push = torch.func.linearize(function, x)[1]
    slopes = [push(one).item(), push(one).item()]
    expect(slopes, [6.0, 6.0])
