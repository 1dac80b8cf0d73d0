"""Freezing a module's parameters, resetting their gradients, and saving and loading them."""

from __future__ import annotations

from typing import Any

from conformance import Torch, claim, expect


def nested(torch: Torch) -> Any:
    return torch.nn.Sequential(torch.nn.Linear(1, 1), torch.nn.Sequential(torch.nn.Linear(1, 1)))


@claim("parameters.requires-grad", docs="torch.nn.Module.requires_grad_")
def requires_grad_reaches_every_parameter(torch: Torch) -> None:
    """requires_grad_() sets the flag of the same parameters at any depth, and of no buffer."""
    model = nested(torch)
    model.register_buffer("count", torch.zeros(1))
    held = list(model.parameters())
    expect(model.requires_grad_(False) is model, True)
    expect([each.requires_grad for each in held], [False] * 4)
    expect(model(torch.ones(1, 1)).requires_grad, False)
    model.requires_grad_()
    expect([each.requires_grad for each in [*held, model.count]], [True] * 4 + [False])
    next(model.children()).requires_grad_(False)
    model(torch.ones(1, 1)).sum().backward()
    expect([each.grad is None for each in held], [True, True, False, False])


@claim("parameters.zero-grad", docs="torch.nn.Module.zero_grad")
def zero_grad_reaches_every_parameter(torch: Torch) -> None:
    """zero_grad() drops every gradient, of a frozen parameter too, or zeroes those that exist."""
    model = nested(torch)
    held = list(model.parameters())
    for options in ({}, {"set_to_none": True}):
        model.requires_grad_()(torch.ones(1, 1)).sum().backward()
        held[1].requires_grad_(False)
        model.zero_grad(**options)
        expect([each.grad for each in held], [None] * 4)
    for each in held[1:]:
        each.grad = torch.full_like(each, float("inf"))
    model.zero_grad(set_to_none=False)
    expect([each.grad for each in held], [None, [0.0], [[0.0]], [0.0]])


@claim("parameters.flag", docs="torch.nn.Parameter")
def parameter_requires_grad_in_any_mode(torch: Torch) -> None:
    """A Parameter requires grad unless it is told not to, even if it is made under no_grad."""
    expect(torch.nn.Parameter(torch.ones(1)).requires_grad, True)
    expect(torch.nn.Parameter(torch.ones(1), requires_grad=False).requires_grad, False)
    with torch.no_grad():
        weight = torch.nn.Parameter(torch.tensor(3.0))
    (weight * weight).backward()
    expect(weight.grad, 6.0)


@claim("parameters.keep-vars", docs="torch.nn.Module.state_dict")
def state_dict_detaches_unless_told(torch: Torch) -> None:
    """state_dict() detaches the parameters at every depth, and with keep_vars none."""
    model = nested(torch)
    expect([each.requires_grad for each in model.state_dict().values()], [False] * 4)
    kept = model.state_dict(keep_vars=True).values()
    expect([id(each) for each in kept] == [id(each) for each in model.parameters()], True)


@claim("parameters.assign", docs="torch.nn.Module.load_state_dict")
def assign_keeps_only_the_modules_flag(torch: Torch) -> None:
    """Loading keeps a parameter's dtype, and with assign only its requires_grad."""
    layer = torch.nn.Linear(1, 1)
    layer.bias.requires_grad_(False)
    state = {
        "weight": torch.tensor([[2.0]]).double(),
        "bias": torch.nn.Parameter(torch.tensor([3.0]).double()),
    }
    for options, dtype in (({}, torch.float32), ({"assign": True}, torch.float64)):
        layer.load_state_dict(state, **options)
        expect([layer.weight, layer.bias], [[[2.0]], [3.0]])
        expect([layer.weight.dtype == dtype, layer.bias.dtype == dtype], [True, True])
        expect([layer.weight.requires_grad, layer.bias.requires_grad], [True, False])
