"""What the cells of the documentation's tables are compared with; specs/tables/ has the rules.

Each case makes one observation, so that a cell can be judged from whatever it now says.
"""

from __future__ import annotations

from contextlib import nullcontext
from typing import Any, Callable

from conformance import Torch, claim, expect, raises

TUTORIAL = "beginner_source/understanding_leaf_vs_nonleaf_tutorial"


def refuses(call: Callable[[], object]) -> bool:
    try:
        call()
    except NotImplementedError:
        raise
    except RuntimeError:
        return True
    return False


def tensor_of_kind(torch: Torch, kind: str) -> Any:
    tensor = torch.tensor([1.0, 2.0], requires_grad=kind != "untracked-leaf")
    if kind.endswith("non-leaf"):
        tensor = tensor * 3
    if kind == "retaining-non-leaf":
        tensor.retain_grad()
    return tensor


def effect_of(call: Callable[[Any], object], tensor: Any, flag: str) -> str:
    before = getattr(tensor, flag)
    if refuses(lambda: call(tensor)):
        return "raises"
    return "nothing" if getattr(tensor, flag) == before else f"sets {flag}"


@claim(
    "doc-tables.retain-grad",
    docs=TUTORIAL,
    cases={
        "untracked-leaf": {"kind": "untracked-leaf", "documented": "raises"},
        "tracked-leaf": {"kind": "tracked-leaf", "documented": "nothing"},
        "non-leaf": {"kind": "non-leaf", "documented": "sets retains_grad"},
        "retaining-non-leaf": {"kind": "retaining-non-leaf", "documented": "nothing"},
    },
)
def effect_of_retain_grad(torch: Torch, kind: str, documented: str) -> None:
    """retain_grad() changes only a non-leaf, and is refused where no gradient is needed."""
    effect = effect_of(lambda t: t.retain_grad(), tensor_of_kind(torch, kind), "retains_grad")
    expect(effect, documented)


@claim(
    "doc-tables.requires-grad",
    docs=TUTORIAL,
    cases={
        "untracked-leaf": {
            "kind": "untracked-leaf",
            "documented": ["sets requires_grad", "nothing"],
        },
        "tracked-leaf": {"kind": "tracked-leaf", "documented": ["nothing", "sets requires_grad"]},
        "non-leaf": {"kind": "non-leaf", "documented": ["nothing", "raises"]},
        "retaining-non-leaf": {"kind": "retaining-non-leaf", "documented": ["nothing", "raises"]},
    },
)
def effect_of_requires_grad_(torch: Torch, kind: str, documented: list[str]) -> None:
    """requires_grad_() sets a leaf's flag either way, and refuses to clear a non-leaf's."""
    first, second = tensor_of_kind(torch, kind), tensor_of_kind(torch, kind)
    given_true = effect_of(lambda t: t.requires_grad_(True), first, "requires_grad")
    given_false = effect_of(lambda t: t.requires_grad_(False), second, "requires_grad")
    expect([given_true, given_false], documented)


@claim("doc-tables.method-name", docs=TUTORIAL)
def the_setter_is_called_requires_grad_(torch: Torch) -> None:
    """The method that sets the flag is requires_grad_(); a tensor has no require_grad()."""
    x = torch.tensor([1.0, 2.0])
    x.requires_grad_()
    expect(x.requires_grad, True)
    with raises(AttributeError, like="require_grad"):
        x.require_grad()


@claim(
    "doc-tables.excludes-operations",
    docs="notes/autograd",
    cases={
        "default": {"mode": lambda torch: nullcontext(), "documented": False},
        "no-grad": {"mode": lambda torch: torch.no_grad(), "documented": True},
        "inference": {"mode": lambda torch: torch.inference_mode(), "documented": True},
    },
)
def which_modes_record(torch: Torch, mode: Callable[[Torch], Any], documented: bool) -> None:
    """An operation gets no node under no_grad or inference_mode, and gets one otherwise."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)
    with mode(torch):
        y = x * 3
    expect(y.grad_fn is None, documented)


@claim(
    "doc-tables.skips-tracking",
    docs="notes/autograd",
    cases={
        "default": {"mode": lambda torch: nullcontext(), "documented": False},
        "no-grad": {"mode": lambda torch: torch.no_grad(), "documented": False},
        "inference": {"mode": lambda torch: torch.inference_mode(), "documented": True},
    },
)
def which_modes_track_views(torch: Torch, mode: Callable[[Torch], Any], documented: bool) -> None:
    """Only in inference mode does a view of a new tensor keep no record of its base."""
    with mode(torch):
        view = torch.tensor([1.0, 2.0]).view(2, 1)
    expect(view._base is None, documented)


@claim(
    "doc-tables.usable-later",
    docs="notes/autograd",
    cases={
        "default": {"mode": lambda torch: nullcontext(), "documented": True},
        "no-grad": {"mode": lambda torch: torch.no_grad(), "documented": True},
        "inference": {"mode": lambda torch: torch.inference_mode(), "documented": False},
    },
)
def which_modes_make_usable_tensors(
    torch: Torch, mode: Callable[[Torch], Any], documented: bool
) -> None:
    """A recorded product accepts a factor made in any mode but inference mode."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)
    with mode(torch):
        factor = torch.tensor([3.0, 5.0])
    expect(not refuses(lambda: x * factor), documented)
