"""How a custom Function behaves under torch.vmap."""

from __future__ import annotations

from typing import Any

from conformance import Torch, claim, expect, raises

VMAP = "torch.autograd.Function.vmap"


@claim("function.vmap-rule-arguments", docs=VMAP)
def rule_gets_info_dimensions_and_arguments(torch: Torch) -> None:
    """vmap() gets the batch size and randomness, each argument's batch dimension, and the data."""
    seen: dict[str, Any] = {}

    class Affine(torch.autograd.Function):
        @staticmethod
        def forward(x: Any, shift: Any, factor: int) -> Any:
            return x * factor + shift

        @staticmethod
        def setup_context(ctx: Any, inputs: Any, output: Any) -> None:
            pass

        @staticmethod
        def vmap(info: Any, in_dims: Any, *arguments: Any) -> Any:
            seen.update(info=[info.batch_size, info.randomness], dims=in_dims, arguments=arguments)
            return Affine.apply(*arguments), in_dims[0]

    batched = torch.vmap(Affine.apply, in_dims=(1, None, None), randomness="same")
    y = batched(torch.tensor([[1.0, 2.0, 4.0]]), torch.tensor(10.0), 3)
    expect(seen["info"], [3, "same"])
    expect(seen["dims"], [1, None, None])
    expect(isinstance(seen["dims"], tuple), True)
    expect(seen["arguments"], [[[1.0, 2.0, 4.0]], 10.0, 3])
    expect(y, [[13.0], [16.0], [22.0]])


@claim("function.vmap-container-argument", docs=VMAP)
def container_gets_a_container_of_dimensions(torch: Torch) -> None:
    """For an argument that is a list, in_dims holds a list of dimensions and not None."""
    seen = []

    class Total(torch.autograd.Function):
        @staticmethod
        def forward(terms: Any) -> Any:
            return terms[0] + terms[1]

        @staticmethod
        def setup_context(ctx: Any, inputs: Any, output: Any) -> None:
            pass

        @staticmethod
        def vmap(info: Any, in_dims: Any, terms: Any) -> Any:
            seen.extend(in_dims)
            return Total.apply(terms), 0

    expect(torch.vmap(lambda x: Total.apply([x, 10]))(torch.tensor([1.0, 4.0])), [11.0, 14.0])
    expect(seen, [[0, None]])


@claim("function.vmap-out-dims", docs=VMAP)
def out_dims_locates_the_batch_in_each_output(torch: Torch) -> None:
    """vmap() returns the outputs and, for each, its batch dimension or None if it has none."""

    class WithConstant(torch.autograd.Function):
        @staticmethod
        def forward(x: Any) -> Any:
            return x * 3, torch.tensor(7.0)

        @staticmethod
        def setup_context(ctx: Any, inputs: Any, output: Any) -> None:
            pass

        @staticmethod
        def vmap(info: Any, in_dims: Any, x: Any) -> Any:
            return (x.t() * 3, x.new_tensor(7.0)), (1, None)

    tripled, constant = torch.vmap(WithConstant.apply)(torch.tensor([[1.0, 2.0], [4.0, 5.0]]))
    expect(tripled, [[3.0, 6.0], [12.0, 15.0]])
    expect(constant, [7.0, 7.0])


@claim("function.vmap-exactly-one-rule", docs=VMAP)
def vmap_needs_a_written_or_a_generated_rule(torch: Torch) -> None:
    """Under vmap a Function needs its own vmap() or generate_vmap_rule, and may not have both."""

    class Neither(torch.autograd.Function):
        @staticmethod
        def forward(x: Any) -> Any:
            return x.sum()

        @staticmethod
        def setup_context(ctx: Any, inputs: Any, output: Any) -> None:
            pass

    class Generated(Neither):
        generate_vmap_rule = True

    class Both(Generated):
        @staticmethod
        def vmap(info: Any, in_dims: Any, x: Any) -> Any:
            return x.sum(1), 0

    rows = torch.tensor([[1.0, 2.0], [4.0, 5.0]])
    expect(torch.vmap(Generated.apply)(rows), [3.0, 9.0])
    with raises(RuntimeError, like="generate_vmap_rule"):
        torch.vmap(Neither.apply)(rows)
    with raises(RuntimeError, like="both"):
        torch.vmap(Both.apply)(rows)
