"""What a checkpoint leaves of the state of the random number generator."""

from __future__ import annotations

from typing import Any

from conformance import Torch, claim, expect


@claim(
    "checkpoint.generator-advances",
    docs="checkpoint",
    cases={
        "checkpoint": {
            "run": lambda api, f, x, **options: api.checkpoint(f, x, **options),
        },
        "sequential": {
            "run": lambda api, f, x, **options: api.checkpoint_sequential(
                [f, lambda y: y * 1], 2, x, **options
            ),
        },
    },
)
def recomputation_draws_again_unless_the_state_is_kept(torch: Torch, run: Any) -> None:
    """Backward reuses forward's draw, but with preserve_rng_state=False it takes the next."""
    torch.manual_seed(0)
    draws = [torch.rand(()).item() for _ in range(3)]

    def positions(**options: Any) -> list[int]:
        torch.manual_seed(0)
        x = torch.tensor(1.0, requires_grad=True)
        y = run(
            torch.utils.checkpoint, lambda x: x * torch.rand(()), x, use_reentrant=False, **options
        )
        y.backward()
        return [draws.index(each.item()) for each in (y, x.grad, torch.rand(()))]

    expect(positions(), [0, 0, 1])
    expect(positions(preserve_rng_state=False), [0, 1, 2])
