"""Cross behaviours with features, and leave out what an exemption covers."""

from __future__ import annotations

import re
from functools import lru_cache
from itertools import product
from typing import Any, Iterable, Iterator

from ._behaviours import SPECS, Behaviour, behaviours_in
from ._features import Feature, NamedInputs
from ._table import FEATURES

# The rows of the grid. Core's other topics check formulas, other libraries or threads of their own.
SUBJECTS = {
    "backward passes": (
        "backward/backward",
        "backward/autograd_grad.py",
        "backward/grad_layout.py",
    ),
    "anomaly mode": ("backward/anomaly.py",),
    "checkpointing": ("checkpoint",),
    "custom Functions": ("functions",),
    "the graph": ("graph/graph_recording.py", "graph/node"),
    "hooks": ("graph/hook_order.py", "graph/hooks"),
    "saved tensors": ("graph/saved_hooks.py", "graph/saved_tensors.py"),
    "grad modes": ("modes/grad_mode", "modes/inference_mode"),
    "forward mode": ("modes/forward_ad",),
    "modules": ("modules/module_backward.py", "modules/module_hooks.py", "modules/parametrize.py"),
    "views and writes": ("tensors/views.py", "tensors/in_place"),
    "leaves": ("tensors/leaf.py", "tensors/detach.py", "tensors/retain_grad.py"),
    "autocast": ("training/amp.py",),
    "transforms": ("transforms/func", "transforms/vmap.py", "backward/functional"),
}


def core_behaviours() -> Iterator[Behaviour]:
    """Those that PyTorch gets wrong by themselves would only show the same fault again."""
    faults = "".join(path.read_text(encoding="utf-8") for path in SPECS.glob("faults/*.toml"))
    faulty = set(re.findall(r'^claim = "(.*)"', faults, re.MULTILINE))
    for subject, places in SUBJECTS.items():
        paths = [
            p for each in places for p in sorted((SPECS / each).rglob("*.py")) or [SPECS / each]
        ]
        for behaviour in behaviours_in(subject, paths):
            if behaviour.source.declaration.id not in faulty:
                yield behaviour


def samples(file: str, subject: str) -> Iterator[Behaviour]:
    return behaviours_in(subject, [SPECS / "together" / file])


def wraps_forward(name: str) -> bool:
    return FEATURES[name].kind.forward is not Feature.forward


ONE_FEATURE: list[tuple[str, ...]] = [(name,) for name in FEATURES]
# The order tells only where one region runs inside another.
TWO_FEATURES: list[tuple[str, ...]] = [
    (outer, inner)
    for (i, outer), (j, inner) in product(enumerate(FEATURES), repeat=2)
    if (i < j or (wraps_forward(outer) and wraps_forward(inner)))
    and (outer, inner) != ("saved-hooks", "save-on-cpu")  # Only the innermost hooks apply.
]


def crossed(
    behaviours: Iterable[Behaviour], settings: list[tuple[str, ...]]
) -> dict[str, dict[str, Any]]:
    cases = {}
    for behaviour in behaviours:
        for features in [(), *(each for each in settings if applies(each, behaviour))]:
            name = f"{behaviour.name}/{'+'.join(features) or 'alone'}"
            cases[name] = {"behaviour": behaviour, "features": features}
    return cases


def applies(features: tuple[str, ...], behaviour: Behaviour) -> bool:
    for place, name in enumerate(features):
        # A region knows nothing of the region around it.
        others = [
            other
            for index, other in enumerate(features)
            if index > place or (index < place and not all(map(wraps_forward, features)))
        ]
        texts = [behaviour.source.words, *(FEATURES[other].words for other in others)]
        if not has_work(name, behaviour) or any(is_exempt(name, text) for text in texts):
            return False
        if any(
            behaviour.source.declaration.id in each.claims for each in FEATURES[name].exemptions
        ):
            return False
    return True


@lru_cache(maxsize=None)
def idle_features() -> dict[str, list[str]]:
    """By behaviour. Its code does not show whether it saves a tensor, say, so this is on record."""
    lines = (SPECS / "together" / "idle.txt").read_text(encoding="utf-8").splitlines()
    entries = (line.rpartition(" / ") for line in lines if not line.startswith("#"))
    return {behaviour: names.split() for behaviour, _, names in entries}


def has_work(name: str, behaviour: Behaviour) -> bool:
    kind, rewritten = FEATURES[name].kind, behaviour.source.rewritten
    if name in idle_features().get(behaviour.name, ()):
        return False
    if kind is NamedInputs and "backward" not in behaviour.source.words.split():
        return False
    if kind.backward is not Feature.backward:
        return bool(rewritten.passes)
    if wraps_forward(name):
        return bool(rewritten.computations and rewritten.passes)
    return bool(rewritten.passes) or name in ("function-mode", "dispatch-mode", "twice")


@lru_cache(maxsize=None)
def is_exempt(name: str, words: str) -> bool:
    patterns = (each.words for each in FEATURES[name].exemptions if each.words)
    return any(re.search(rf"\b(?:{pattern})\b", words) for pattern in patterns)
