"""Find and replace the values in nested lists, tuples, dicts and dataclasses."""

import copy
import dataclasses
from collections import UserDict
from collections.abc import Callable, Iterator
from typing import Any


def leaves(tree: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    """Each with its path, such as `[0]['bias']`."""
    if isinstance(tree, dict | UserDict):
        for key, each in tree.items():
            yield from leaves(each, f"{path}[{key!r}]")
    elif isinstance(tree, list | tuple):
        for index, each in enumerate(tree):
            yield from leaves(each, f"{path}[{index}]")
    elif _is_record(tree):
        for name, each in _fields(tree):
            yield from leaves(each, f"{path}.{name}")
    else:
        yield path, tree


def rebuilt(tree: Any, replace: Callable[[Any], Any]) -> Any:
    """In new containers, so that a callee which changes one does not change the caller's."""
    if isinstance(tree, tuple):
        items = [rebuilt(each, replace) for each in tree]
        if all(new is old for new, old in zip(items, tree, strict=True)):
            return tree
        return getattr(tree, "_make", type(tree))(items)
    if isinstance(tree, dict | UserDict | list):
        other: Any = copy.copy(tree)
        for key, each in enumerate(tree) if isinstance(tree, list) else tree.items():
            other[key] = rebuilt(each, replace)
        return other
    if _is_record(tree):
        other = copy.copy(tree)
        for name, each in _fields(tree):
            object.__setattr__(other, name, rebuilt(each, replace))
        return other
    return replace(tree)


def _is_record(value: Any) -> bool:
    """A module may be a dataclass too."""
    return dataclasses.is_dataclass(value) and not callable(value)


def _fields(record: Any) -> list[tuple[str, Any]]:
    names = (each.name for each in dataclasses.fields(record))
    return [(name, getattr(record, name)) for name in names if hasattr(record, name)]
