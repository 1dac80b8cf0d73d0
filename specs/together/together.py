"""Behaviours inside the features that are documented to leave them as they are."""

from __future__ import annotations

from typing import Any

from conformance import Torch, claim

from ._behaviours import Behaviour
from ._cases import ONE_FEATURE, TWO_FEATURES, core_behaviours, crossed, samples
from ._running import run_inside, script

NOTE = "notes/autograd"
CORE = crossed(core_behaviours(), ONE_FEATURE)
PAIRS = crossed(samples("_samples.py", "samples"), ONE_FEATURE + TWO_FEATURES)
CARRIED = crossed(samples("_carried.py", "carried state"), ONE_FEATURE + TWO_FEATURES)


def reproducer(torch: Torch, shown: Any, behaviour: Behaviour, features: tuple[str, ...]) -> str:
    return script(behaviour, features)


@claim("together.transparent", docs=NOTE, cases=CORE)
def transparent(torch: Torch, behaviour: Behaviour, features: tuple[str, ...]) -> None:
    """Inside a feature that only changes how gradients are computed, autograd behaves as it does
    outside."""
    run_inside(torch, behaviour, features)


@claim("together.pair", docs=NOTE, cases=PAIRS)
def pair(torch: Torch, behaviour: Behaviour, features: tuple[str, ...]) -> None:
    """Two features that each leave a result as it is also do so when they are used together."""
    run_inside(torch, behaviour, features)


@claim("together.carried", docs=(NOTE, "torch.utils.checkpoint.checkpoint"), cases=CARRIED)
def carried(torch: Torch, behaviour: Behaviour, features: tuple[str, ...]) -> None:
    """The state in which the forward pass ran decides its gradient, whatever the state is during
    the backward pass or a recomputation."""
    run_inside(torch, behaviour, features)
