"""Modules as functions of their parameters and buffers."""

from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any

from ..nn.modules.module import Module
from ..operations.pieces import stack
from ..tensors import Tensor

State = dict[str, Tensor]


def _merged(dictionaries: Sequence[State]) -> State:
    names = [name for each in dictionaries for name in each]
    if repeated := sorted({name for name in names if names.count(name) > 1}):
        raise ValueError(f"{repeated} appear in multiple dictionaries")
    return {name: value for each in dictionaries for name, value in each.items()}


def _with_tied_names(given: State, own: State) -> State:
    """A value for one name of a tensor is also the value for its other names."""
    values: dict[int, Tensor] = {}
    for name in given.keys() & own.keys():
        if values.setdefault(id(own[name]), given[name]) is not given[name]:
            raise ValueError(f"{name} is tied to another name, which was given another value")
    return given | {name: values[id(x)] for name, x in own.items() if id(x) in values}


def _swap(module: Module, path: str, value: Tensor, undo: ExitStack) -> None:
    prefix, _, name = path.rpartition(".")
    attributes = vars(module.get_submodule(prefix))
    if name in attributes:
        undo.callback(attributes.__setitem__, name, attributes[name])
    else:
        undo.callback(attributes.pop, name)
    attributes[name] = value


def functional_call(
    module: Module,
    parameter_and_buffer_dicts: State | Sequence[State],
    args: Any = None,
    kwargs: dict[str, Any] | None = None,
    *,
    tie_weights: bool = True,
    strict: bool = False,
) -> Any:
    dictionaries = parameter_and_buffer_dicts
    given = _merged([dictionaries] if isinstance(dictionaries, dict) else dictionaries)
    own: State = dict(module.named_parameters(remove_duplicate=False))
    own.update(module.named_buffers(remove_duplicate=False))
    if tie_weights:
        given = _with_tied_names(given, own)
    if strict and (unexpected := given.keys() - own.keys()):
        raise RuntimeError(f"these names are unexpected: {sorted(unexpected)}")
    if strict and (missing := own.keys() - given.keys()):
        raise RuntimeError(f"these names are missing: {sorted(missing)}")
    args = () if args is None else args if isinstance(args, tuple) else (args,)
    with ExitStack() as undo:  # in reverse order, which is right for a module that has two names
        for path, value in given.items():
            _swap(module, path, value, undo)
        return module(*args, **(kwargs or {}))


def stack_module_state(models: Sequence[Module]) -> tuple[State, State]:
    if len({type(model) for model in models}) != 1:
        raise RuntimeError("there must be at least one module, and all must be of one class")
    if len({model.training for model in models}) != 1:
        raise RuntimeError("all modules must be in the same mode, training or evaluation")

    def new_leaves(states: list[State]) -> State:
        stacks = {name: stack([state[name].detach() for state in states]) for name in states[0]}
        return {name: x.requires_grad_(states[0][name].requires_grad) for name, x in stacks.items()}

    parameters = new_leaves([dict(model.named_parameters()) for model in models])
    return parameters, new_leaves([dict(model.named_buffers()) for model in models])
