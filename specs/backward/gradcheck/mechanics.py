"""Where gradcheck evaluates a function, and which vectors it sends backward."""

from __future__ import annotations

from typing import Any

from conformance import Torch, claim, expect

NOTE = "notes/gradcheck"


def spy(function: Any, points: list[Any], vectors: list[Any]) -> Any:
    """The function, noting each new input and each new nonzero gradient of its output."""

    def note(found: list[Any], tensor: Any) -> None:
        if tensor is not None and any(tensor.tolist()) and tensor.tolist() not in found:
            found.append(tensor.tolist())

    def watched(x: Any) -> Any:
        note(points, x)
        y = function(x)
        if y.requires_grad:
            y.register_hook(lambda gradient: note(vectors, gradient))
        return y

    return watched


@claim("gradcheck.columns-and-rows", docs=NOTE)
def each_input_is_stepped_and_each_output_sent_back(torch: Torch) -> None:
    """gradcheck() steps one element at a time to both sides, and sends back one-hot vectors."""
    points: list[Any] = []
    vectors: list[Any] = []
    x = torch.tensor([2.0, 3.0], dtype=torch.float64, requires_grad=True)
    function = spy(lambda x: torch.stack([x[0] * x[0], x[0] * x[1], x[1]]), points, vectors)
    # A one-sided difference of a square would be off by the whole step.
    expect(torch.autograd.gradcheck(function, (x,), eps=0.25), True)
    expect(sorted(points), [[1.75, 3.0], [2.0, 2.75], [2.0, 3.0], [2.0, 3.25], [2.25, 3.0]])
    expect(sorted(vectors), [[0.0, 0.0, 1.0], [0.0, 1.0, 0.0], [1.0, 0.0, 0.0]])
    vectors.clear()
    expect(torch.autograd.gradcheck(spy(lambda x: x[:1] * 2, points, vectors), (x,)), True)
    expect(vectors, [[1.0]])


@claim("gradcheck.complex-steps", docs=NOTE)
def both_parts_are_stepped_and_sent_back(torch: Torch) -> None:
    """A complex input is stepped along both axes, and a complex output gets 1 and then i."""
    points: list[Any] = []
    vectors: list[Any] = []
    part = torch.ones(1, dtype=torch.float64)
    z = torch.complex(2 * part, 3 * part).requires_grad_()
    expect(torch.autograd.gradcheck(spy(lambda z: z * z, points, vectors), (z,), eps=0.25), True)
    stepped = sorted((each.real, each.imag) for (each,) in points)
    expect(stepped, [[1.75, 3.0], [2.0, 2.75], [2.0, 3.0], [2.0, 3.25], [2.25, 3.0]])
    expect(sorted((each.real, each.imag) for (each,) in vectors), [[0.0, 1.0], [1.0, 0.0]])


@claim("gradcheck.fast-direction", docs=NOTE)
def fast_mode_steps_along_one_unit_vector(torch: Torch) -> None:
    """fast_mode steps all elements at once by eps times a unit vector; it sends back one vector."""
    points: list[Any] = []
    vectors: list[Any] = []
    x = torch.ones(3, dtype=torch.float64, requires_grad=True)
    options = {"fast_mode": True, "eps": 0.25, "check_undefined_grad": False}
    expect(torch.autograd.gradcheck(spy(lambda x: x * x, points, vectors), (x,), **options), True)
    steps = [[each - 1 for each in point] for point in points if point != [1.0, 1.0, 1.0]]
    expect([sum(each * each for each in step) for step in steps], [0.0625, 0.0625])
    expect([sum(pair) for pair in zip(*steps)], [0.0, 0.0, 0.0])
    expect([len(set(each)) for each in (steps[0], *vectors)], [3, 3])


@claim("gradcheck.fast-complex-parts", docs=NOTE)
def fast_mode_checks_both_parts(torch: Torch) -> None:
    """fast_mode takes four steps for a complex input, and finds a fault in any part."""
    points: list[Any] = []
    part = torch.ones(3, dtype=torch.float64)
    z = torch.complex(2 * part, 3 * part).requires_grad_()

    def passes(function: Any) -> Any:
        return torch.autograd.gradcheck(function, (z,), fast_mode=True, raise_exception=False)

    expect(passes(spy(lambda z: z.real * z.imag, points, [])), True)
    expect(len(points), 5)
    expect(passes(lambda z: z.real + z.imag.detach()), False)
    expect(passes(lambda z: z + z.real.detach()), False)
    expect(passes(lambda z: z + 1j * z.real.detach()), False)


@claim("gradcheck.fast-mode-misses", docs=NOTE)
def a_large_entry_hides_a_wrong_one(torch: Torch) -> None:
    """fast_mode passes a gradient that lacks a whole entry, if another entry is far larger."""
    x = torch.tensor([2.0, 3.0], dtype=torch.float64, requires_grad=True)

    def wrong(x: Any) -> Any:
        return torch.stack([x[0] * 1e6, x[1].detach()])

    torch.manual_seed(0)
    expect(torch.autograd.gradcheck(wrong, (x,), raise_exception=False), False)
    expect(torch.autograd.gradcheck(wrong, (x,), raise_exception=False, fast_mode=True), True)


@claim("gradcheck.second-order-vector", docs=NOTE)
def the_vector_of_gradgradcheck_is_random_and_checked(torch: Torch) -> None:
    """gradgradcheck() draws a vector of the output's dtype, and steps it as it does the input."""
    x = torch.tensor([2.0], dtype=torch.float64, requires_grad=True)
    middles = []
    for seed in (0, 1):
        vectors: list[Any] = []
        torch.manual_seed(seed)
        expect(
            torch.autograd.gradgradcheck(spy(lambda x: x * x, [], vectors), (x,), eps=0.25), True
        )
        values = sorted(value for (value,) in vectors)
        middles.append(values[1])
        expect([values[0] - values[1], values[-1] - values[1]], [-0.25, 0.25])
    expect(middles[0] == middles[1], False)
