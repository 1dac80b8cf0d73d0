"""torch.func.vmap: its dimensions, chunks and randomness, and what it refuses."""

from __future__ import annotations

from typing import Any

from conformance import Torch, claim, expect, raises

VMAP = "torch.func.vmap"
TOUR = "func.whirlwind_tour"
LIMITS = "func.ux_limitations"


@claim("vmap.maps", docs=(VMAP, TOUR, LIMITS))
def vmap_maps_over_the_first_dimension(torch: Torch) -> None:
    """The function sees one example, and its results are stacked as those of a loop would be."""
    vmap, rows = torch.func.vmap, torch.tensor([[1.0, 2.0, 3.0], [4.0, 5.0, 7.0]])
    weights = torch.tensor([1.0, 10.0, 100.0])
    expect(vmap(lambda x: x.dot(weights))(rows), [321.0, 754.0])
    expect(vmap(torch.dot)(rows, rows + 1), [20.0, 106.0])
    expect(vmap(lambda x: x.cumsum(0))(rows), [[1.0, 3.0, 6.0], [4.0, 9.0, 16.0]])
    expect(vmap(lambda x: (x[0], [x.sum()]))(rows), [[1.0, 4.0], [[6.0, 16.0]]])
    with raises(ValueError, like="tensors"):
        vmap(lambda x: 3)(rows)


@claim("vmap.alias", docs=VMAP)
def both_names_map_alike(torch: Torch) -> None:
    """torch.vmap and torch.func.vmap take the same options and give the same result."""
    rows = torch.tensor([[1.0, 2.0, 3.0], [4.0, 5.0, 7.0]])
    for vmap in (torch.func.vmap, torch.vmap):
        found = vmap(lambda x: x.cumsum(0), in_dims=1, out_dims=1, chunk_size=2)(rows)
        expect(found, [[1.0, 2.0, 3.0], [5.0, 7.0, 10.0]])


@claim("vmap.in-dims", docs=VMAP)
def in_dims_locates_the_batch_in_each_input(torch: Torch) -> None:
    """in_dims is one dimension for all inputs, or a tuple with a dimension or None for each."""
    vmap, square = torch.func.vmap, torch.tensor([[1.0, 2.0], [3.0, 5.0]])
    expect(vmap(torch.dot, in_dims=1)(square, square), [10.0, 29.0])
    expect(vmap(torch.sum, in_dims=-1)(square), [4.0, 7.0])
    expect(vmap(torch.dot, in_dims=(0, 1))(square, square), [7.0, 31.0])
    expect(vmap(torch.dot, in_dims=(None, 1))(square[0], square), [7.0, 12.0])
    with raises(ValueError, like="in_dims"):
        vmap(torch.dot, in_dims=(0,))(square, square)


@claim("vmap.in-dims-container", docs=VMAP)
def in_dims_mirrors_a_container(torch: Torch) -> None:
    """For an input that is a container, in_dims holds a container of the same shape."""
    vmap, square = torch.func.vmap, torch.tensor([[1.0, 2.0], [3.0, 5.0]])
    inputs = {"a": square, "b": [square, 10]}

    def function(p: Any) -> Any:
        return p["a"].dot(p["b"][0]) * p["b"][1]

    expect(vmap(function, in_dims=({"a": 0, "b": [1, None]},))(inputs), [70.0, 310.0])
    with raises(ValueError, like="in_dims"):
        vmap(function, in_dims={"a": 0, "b": [1, None]})(inputs)


@claim("vmap.out-dims", docs=VMAP)
def out_dims_places_the_batch_in_each_output(torch: Torch) -> None:
    """The batch comes first in each output, unless out_dims moves it for all or for each."""
    vmap, rows = torch.func.vmap, torch.tensor([[1.0, 2.0], [3.0, 5.0]])
    first, last = [[1.0, 2.0], [3.0, 5.0]], [[1.0, 3.0], [2.0, 5.0]]
    expect(vmap(torch.clone, in_dims=1)(rows), last)
    expect(vmap(lambda x: (x, x), out_dims=1)(rows), [last, last])
    expect(vmap(lambda x: (x, x), out_dims=(-1, 0))(rows), [last, first])
    expect(vmap(lambda x: (x, rows[0]), out_dims=(0, None))(rows), [first, [1.0, 2.0]])
    expect(vmap(lambda x: x.expand(3, 4, 2), out_dims=2)(rows[:1]).shape, [3, 4, 1, 2])
    with raises(ValueError, like="out_dims"):
        vmap(lambda x: (x, x), out_dims=(0, 0, 0))(rows)


@claim("vmap.nested", docs=VMAP)
def nested_maps_add_a_dimension_each(torch: Torch) -> None:
    """Nested vmap() gives one dimension for each map, the outer one first."""
    vmap, x, y = torch.func.vmap, torch.tensor([1.0, 10.0]), torch.tensor([2.0, 3.0, 5.0])
    table = vmap(vmap(torch.mul, in_dims=(None, 0)), in_dims=(0, None))(x, y)
    expect(table, [[2.0, 3.0, 5.0], [20.0, 30.0, 50.0]])


@claim("vmap.keywords", docs=VMAP)
def keyword_arguments_are_passed_whole(torch: Torch) -> None:
    """A keyword argument reaches the function whole, even if it is a tensor of the batch's size."""
    x = torch.tensor([1.0, 10.0])
    scaled = torch.func.vmap(lambda x, scale=4: x * scale)
    expect(scaled(x), [4.0, 40.0])
    expect(scaled(x, scale=torch.tensor([2.0, 3.0])), [[2.0, 3.0], [20.0, 30.0]])


@claim("vmap.chunks", docs=VMAP)
def chunk_size_is_the_number_of_examples_in_a_call(torch: Torch) -> None:
    """The function runs once for each chunk, and the results are joined in order along out_dims."""
    vmap, columns = torch.func.vmap, torch.tensor([[1.0, 2.0, 3.0], [4.0, 5.0, 7.0]])
    calls: list[None] = []

    def function(x: Any, shift: Any) -> Any:
        calls.append(None)
        return x.cumsum(0) + shift

    for size, count in ((None, 1), (1, 3), (2, 2), (4, 1)):
        calls.clear()
        found = vmap(function, in_dims=(1, None), out_dims=1, chunk_size=size)(columns, 10)
        expect(found, [[11.0, 12.0, 13.0], [15.0, 17.0, 20.0]])
        expect(len(calls), count)


@claim("vmap.chunks-with-unbatched-output", docs=VMAP)
def chunks_allow_an_output_without_a_batch(torch: Torch) -> None:
    """An output whose entry in out_dims is None comes back as it is, with or without chunks."""
    vmap, x, constant = torch.func.vmap, torch.tensor([2.0, 3.0]), torch.tensor(7.0)
    expect(vmap(lambda x: (x, constant), out_dims=(0, None))(x), [[2.0, 3.0], 7.0])
    chunked = vmap(lambda x: (x, constant), out_dims=(0, None), chunk_size=1)(x)
    expect(chunked, [[2.0, 3.0], 7.0])


@claim("vmap.chunks-of-one-are-no-loop", docs=VMAP)
def chunks_of_one_keep_the_limits(torch: Torch) -> None:
    """With chunk_size=1, vmap() still refuses a branch on a value, which a loop allows."""
    vmap, x = torch.func.vmap, torch.tensor([2.0, -3.0])
    expect(vmap(torch.abs, chunk_size=1)(x), [2.0, 3.0])
    with raises(RuntimeError, like="control flow"):
        vmap(lambda x: x if x > 0 else -x, chunk_size=1)(x)


@claim("vmap.randomness", docs=(VMAP, LIMITS))
def randomness_decides_what_the_examples_draw(torch: Torch) -> None:
    """A random operator raises by default, and else draws once for all or once for each example."""
    vmap, x = torch.func.vmap, torch.zeros(3)
    torch.manual_seed(0)

    def distinct(**options: Any) -> int:
        return len(set(vmap(lambda x: x + torch.rand(()), **options)(x).tolist()))

    expect([distinct(randomness="same"), distinct(randomness="same", chunk_size=2)], [1, 1])
    expect(distinct(randomness="different"), 3)
    expect(distinct(randomness="different", chunk_size=2), 3)
    with raises(RuntimeError, like="same.*different"):
        distinct()
    with raises(RuntimeError, like="same.*different"):
        distinct(randomness="error")
    with raises(RuntimeError, like="random"):
        distinct(randomness="other")


@claim("vmap.python-randomness", docs=(VMAP, LIMITS))
def other_libraries_draw_once(torch: Torch) -> None:
    """A number from Python's random module is the same for all examples, whatever the flag."""
    import random

    draw = random.Random(0).random
    for flag in ("error", "different"):
        found = torch.func.vmap(lambda x: x + draw(), randomness=flag)(torch.zeros(3))
        expect(len(set(found.tolist())), 1)


@claim("vmap.seeds", docs=LIMITS)
def calls_differ_unless_they_are_seeded(torch: Torch) -> None:
    """Each call draws new numbers, and a seed or a generator repeats them."""
    vmap = torch.func.vmap

    def noise(flag: str, generator: Any = None) -> Any:
        noisy = vmap(lambda x: x + torch.rand((), generator=generator), randomness=flag)
        return noisy(torch.zeros(2)).tolist()

    for flag in ("same", "different"):
        torch.manual_seed(1)
        first = noise(flag)
        expect(noise(flag) == first, False)
        torch.manual_seed(1)
        expect(noise(flag) == first, True)
        device = torch.zeros(()).device
        one, other = (noise(flag, torch.Generator(device).manual_seed(2)) for _ in range(2))
        expect(one == other, True)


@claim("vmap.per-example-gradients", docs=(VMAP, "torch.func.grad", TOUR))
def vmap_and_grad_compose_in_both_orders(torch: Torch) -> None:
    """vmap(grad) gives each example's gradient, and grad over vmap gives their sum."""
    func, weights = torch.func, torch.tensor([1.0, 2.0])
    examples = torch.tensor([[1.0, 3.0], [2.0, 0.0]])

    def loss(weights: Any, example: Any) -> Any:
        return weights.dot(example) ** 2

    each = func.vmap(func.grad(loss), in_dims=(None, 0))(weights, examples)
    expect(each, [[14.0, 42.0], [8.0, 0.0]])
    total = func.grad(lambda w: func.vmap(loss, in_dims=(None, 0))(w, examples).sum())(weights)
    expect(total, [22.0, 42.0])


@claim("vmap.over-autograd", docs=VMAP)
def one_backward_pass_gives_the_jacobian(torch: Torch) -> None:
    """autograd.grad() gives one row of a Jacobian, and under vmap() one call gives all of them."""
    vmap, x = torch.func.vmap, torch.tensor([2.0, 3.0], requires_grad=True)
    y = x * x[0]
    calls: list[None] = []

    def row(vector: Any) -> Any:
        calls.append(None)
        return torch.autograd.grad(y, x, vector, retain_graph=True)[0]

    expect(vmap(row)(torch.eye(2)), [[4.0, 0.0], [3.0, 2.0]])
    expect(len(calls), 1)
    expect(row(torch.tensor([1.0, 10.0])), [34.0, 20.0])


@claim("vmap.runs-once", docs=(VMAP, LIMITS))
def side_effects_happen_once(torch: Torch) -> None:
    """The function runs once for the whole batch, on a tensor with the shape of one example."""
    stack, shapes = [1, 2, 3, 4], []

    def function(x: Any) -> Any:
        shapes.append(list(x.shape))
        return x.sum() * stack.pop()

    expect(torch.func.vmap(function)(torch.tensor([[1.0], [2.0], [5.0]])), [4.0, 8.0, 20.0])
    expect([stack, shapes], [[1, 2, 3], [[1]]])


@claim("vmap.in-place", docs=(VMAP, LIMITS))
def a_write_needs_a_batched_destination(torch: Torch) -> None:
    """An in-place operator may write to a batched tensor, but not a batch to an unbatched one."""
    vmap, x, y = torch.func.vmap, torch.tensor([[1.0], [2.0]]), torch.tensor([[10.0], [30.0]])
    vmap(lambda x, y: x.add_(y))(x, y)
    expect(x, [[11.0], [32.0]])
    vmap(lambda x, y: x.add_(y), in_dims=(0, None))(x, y[0])
    expect(x, [[21.0], [42.0]])
    with raises(RuntimeError, like="inplace|shape"):
        vmap(lambda x, y: x.add_(y), in_dims=(None, 0))(x[0], y)


@claim("vmap.factories", docs=LIMITS)
def new_methods_make_batched_tensors(torch: Torch) -> None:
    """A batch fits into the result of new_zeros() or new_empty(), not of zeros() or empty()."""
    vmap, rows = torch.func.vmap, torch.tensor([[1.0, 2.0], [3.0, 5.0]])

    def on_diagonal(matrix: Any, x: Any) -> Any:
        matrix.diagonal().copy_(x)
        return matrix

    found = vmap(lambda x: on_diagonal(x.new_zeros(2, 2), x))(rows)
    expect(found, [[[1.0, 0.0], [0.0, 2.0]], [[3.0, 0.0], [0.0, 5.0]]])
    expect(vmap(lambda x: x.new_empty(2).copy_(x))(rows), [[1.0, 2.0], [3.0, 5.0]])
    with raises(RuntimeError, like="inplace"):
        vmap(lambda x: on_diagonal(torch.zeros(2, 2), x))(rows)
    with raises(RuntimeError, like="inplace"):
        vmap(lambda x: torch.empty(2).copy_(x))(rows)


@claim("vmap.out-keyword", docs=LIMITS)
def out_is_refused(torch: Torch) -> None:
    """An operator with out= raises on batched tensors."""
    vmap, x = torch.func.vmap, torch.tensor([2.0, 3.0])
    expect(vmap(lambda x: torch.mul(x, x))(x), [4.0, 9.0])
    with raises(RuntimeError, like="out="):
        vmap(lambda x: torch.mul(x, x, out=x.clone()))(x)


@claim("vmap.control-flow", docs=LIMITS)
def only_unbatched_values_may_steer(torch: Torch) -> None:
    """A branch or a loop may depend on a shape or an unbatched tensor, not on a batched value."""
    vmap, x, flag = torch.func.vmap, torch.tensor([2.0, -3.0]), torch.tensor(True)
    expect(vmap(lambda x: x * 2 if x.dim() == 0 and flag else x)(x), [4.0, -6.0])
    with raises(RuntimeError, like="control flow"):
        vmap(lambda x: x if x > 0 else -x)(x)
    with raises(RuntimeError, like="item"):
        vmap(lambda n: sum(n for _ in range(n)))(torch.tensor([1, 2]))


@claim("vmap.item", docs=LIMITS)
def item_is_refused(torch: Torch) -> None:
    """item() raises on a batched tensor, also where PyTorch calls it to read a number."""
    vmap, x = torch.func.vmap, torch.tensor([2.0, 3.0])
    expect(vmap(lambda each: each * x[1].item())(x), [6.0, 9.0])
    with raises(RuntimeError, like="item"):
        vmap(lambda each: each * each.item())(x)
    with raises(RuntimeError, like="item"):
        vmap(lambda each: torch.add(each, each, alpha=each))(x)


@claim("vmap.dynamic-shapes", docs=(VMAP, LIMITS))
def examples_must_have_one_shape(torch: Torch) -> None:
    """vmap() refuses nonzero(), whose shape depends on values, and batches of unequal sizes."""
    vmap, rows = torch.func.vmap, torch.tensor([[0, 4, 5], [6, 0, 0]])
    expect([rows[0].nonzero(), rows[1].nonzero()], [[[1], [2]], [[0]]])
    with raises(RuntimeError, like="dynamic shape"):
        vmap(torch.nonzero)(rows)
    with raises(RuntimeError, like="data-dependent"):
        vmap(torch.is_nonzero)(rows[0])
    with raises(ValueError, like="same size"):
        vmap(lambda pair: pair[0].sum())([rows[0], rows[1, :2]])


@claim("vmap.rearrange", docs="torch.func.rearrange")
def rearrange_follows_its_pattern(torch: Torch) -> None:
    """rearrange() permutes, merges, splits, adds and drops dimensions, and stacks a list."""
    rearrange, rows = torch.func.rearrange, torch.tensor([[1, 2, 3], [4, 5, 6]])
    expect(rearrange(rows, "a b -> b a"), [[1, 4], [2, 5], [3, 6]])
    expect(rearrange(rows, "a b -> () (b a)"), [[1, 4, 2, 5, 3, 6]])
    expect(rearrange(rows.reshape(1, 6), "() (a b) -> a b", b=2), [[1, 2], [3, 4], [5, 6]])
    expect(rearrange([rows[1], rows[0]], "a b -> (a b)"), [4, 5, 6, 1, 2, 3])


@claim("vmap.module-backward-hook", docs=(VMAP, "torch.nn.Module.register_full_backward_hook"))
def a_module_keeps_its_backward_hook(torch: Torch) -> None:
    """A module's backward hook changes the gradient under vmap as it does in a loop."""
    module = torch.nn.Tanh()
    module.register_full_backward_hook(lambda module, inputs, outputs: (inputs[0] * 10,))
    x = torch.zeros(2, requires_grad=True)
    looped = torch.stack([module(sample) for sample in x])
    expect(torch.autograd.grad(looped.sum(), x), [[10.0, 10.0]])
    mapped = torch.func.vmap(module)(x)
    expect(torch.autograd.grad(mapped.sum(), x), [[10.0, 10.0]])
