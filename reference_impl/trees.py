"""Nests of tuples, lists and dicts. Anything else in them is a leaf."""

from collections.abc import Callable, Iterable
from typing import Any


def leaves(tree: Any) -> list[Any]:
    if isinstance(tree, dict):
        tree = list(tree.values())
    if isinstance(tree, tuple | list):
        return [leaf for branch in tree for leaf in leaves(branch)]
    return [tree]


def mapped(function: Callable[..., Any], tree: Any, *others: Any) -> Any:
    """A nest like `tree`, of a function of each leaf and of what `others` have in its place."""
    if isinstance(tree, dict):
        branches = {key: mapped(function, tree[key], *(o[key] for o in others)) for key in tree}
        return branches if type(tree) is dict else type(tree)(branches)
    if isinstance(tree, tuple | list):
        rows = zip(tree, *others, strict=True)
        return getattr(tree, "_make", type(tree))(mapped(function, *row) for row in rows)
    return function(tree, *others)


def refilled(tree: Any, values: Iterable[Any]) -> Any:
    """The inverse of `leaves`."""
    remaining = iter(values)
    return mapped(lambda leaf: next(remaining), tree)


def outline(tree: Any) -> Any:
    """Equal for two nests of the same structure."""
    return mapped(lambda leaf: None, tree)


def spread_over(prefix: Any, tree: Any) -> Any:
    """A nest like `tree`, in which each leaf of `prefix` stands for a whole branch."""
    if isinstance(prefix, dict) and isinstance(tree, dict) and prefix.keys() == tree.keys():
        return {key: spread_over(prefix[key], tree[key]) for key in tree}
    if not isinstance(prefix, dict | tuple | list):
        return mapped(lambda leaf: prefix, tree)
    if isinstance(prefix, dict) or not isinstance(tree, tuple | list) or len(prefix) != len(tree):
        raise ValueError(f"{prefix!r} does not have the structure {outline(tree)!r}")
    return tuple(map(spread_over, prefix, tree))
