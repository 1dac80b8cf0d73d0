"""Modules as functions of their state: functional_call and stack_module_state."""

from __future__ import annotations

from typing import Any

from conformance import Torch, claim, expect, raises

CALL = "torch.func.functional_call"
STACK = "torch.func.stack_module_state"


def affine(torch: Torch, weight: float = 2.0, shift: float = 3.0) -> Any:
    """A module with a parameter and a buffer, which computes (weight * x + shift) * scale."""

    def forward(x: Any, scale: float = 1.0) -> Any:
        return (module.weight * x + module.shift) * scale

    module = torch.nn.Module()
    module.weight = torch.nn.Parameter(torch.tensor(weight))
    module.register_buffer("shift", torch.tensor(shift))
    module.forward = forward
    return module


@claim("func.call-replaces", docs=CALL)
def given_tensors_stand_in_for_one_call(torch: Torch) -> None:
    """functional_call() uses the given parameters and buffers, and then puts the module's back."""
    call, x = torch.func.functional_call, torch.tensor(10.0)
    module, five, seven = affine(torch), torch.tensor(5.0), torch.tensor(7.0)
    weight, shift = module.weight, module.shift
    expect(call(module, {"weight": five, "shift": seven}, x), 57.0)
    expect(call(module, {"shift": seven}, x), 27.0)
    expect(call(torch.nn.Sequential(module), {"0.weight": five}, x), 53.0)
    expect([module.weight is weight, module.shift is shift, module(x)], [True, True, 23.0])
    with raises(TypeError):
        call(module, {"weight": five, "shift": seven}, (None,))
    expect([module.weight is weight, module.shift is shift], [True, True])


@claim("func.call-shared-module", docs=CALL)
def a_module_that_is_listed_twice_is_restored(torch: Torch) -> None:
    """A submodule that is registered under two names gets its own parameter back after the call."""
    call, x, layer = torch.func.functional_call, torch.tensor(1.0), affine(torch)
    weight, model = layer.weight, torch.nn.Sequential(layer, layer)
    expect(call(model, {"0.weight": torch.tensor(5.0, requires_grad=True)}, x), 43.0)
    model(x).backward()
    expect(layer.weight, 2.0)
    expect(weight.grad, 7.0)


@claim("func.call-arguments", docs=CALL)
def only_a_tuple_is_unpacked(torch: Torch) -> None:
    """A tuple holds the module's arguments, anything else is one, and kwargs are passed."""
    call, x, module = torch.func.functional_call, torch.tensor(10.0), affine(torch)
    expect(call(module, {}, (x, 2.0)), 46.0)
    expect(call(module, {}, x, {"scale": 3.0}), 69.0)
    expect(call(torch.nn.Identity(), {}, [x, x + 1]), [10.0, 11.0])


@claim("func.call-several-dicts", docs=CALL)
def several_dictionaries_are_merged(torch: Torch) -> None:
    """A tuple of dictionaries is used together, and a key that is in two of them raises."""
    call, x, module = torch.func.functional_call, torch.tensor(10.0), affine(torch)
    weights, shifts = {"weight": torch.tensor(5.0)}, {"shift": torch.tensor(7.0)}
    expect(call(module, (weights, shifts), x), 57.0)
    with raises(ValueError, like="multiple"):
        call(module, (weights, shifts, weights), x)


@claim("func.call-in-place", docs=CALL)
def a_write_goes_to_the_given_tensor(torch: Torch) -> None:
    """What the module changes in place is the given tensor, and not its own."""
    call, module = torch.func.functional_call, affine(torch)
    module.forward = lambda x: module.shift.add_(x)
    given = {"shift": torch.tensor(7.0)}
    call(module, given, torch.tensor(10.0))
    expect([given["shift"], module.shift], [17.0, 3.0])


@claim("func.call-tied", docs=CALL)
def tied_weights_are_replaced_together(torch: Torch) -> None:
    """One value replaces all tied names and two values raise, unless tie_weights is False."""
    call, x = torch.func.functional_call, torch.tensor(1.0)
    model = torch.nn.Sequential(affine(torch), affine(torch))
    model[1].weight, model[1].shift = model[0].weight, model[0].shift
    five, seven = torch.tensor(5.0), torch.tensor(7.0)
    expect(call(model, {"0.weight": five}, x), 43.0)
    expect(call(model, {"1.shift": seven}, x, tie_weights=True), 25.0)
    expect(call(model, {"0.weight": five}, x, tie_weights=False), 19.0)
    expect(call(model, {"0.weight": five, "1.weight": five}, x, tie_weights=False), 43.0)
    expect(call(model, {"0.weight": five, "1.weight": seven}, x, tie_weights=False), 59.0)
    with raises(ValueError, like="tied"):
        call(model, {"0.weight": five, "1.weight": seven}, x)


@claim("func.call-strict", docs=CALL)
def strict_wants_exactly_the_modules_names(torch: Torch) -> None:
    """A missing or an unexpected name raises with strict=True, and is let through by default."""
    call, x, module = torch.func.functional_call, torch.tensor(10.0), affine(torch)
    five = torch.tensor(5.0)
    expect(call(module, {"weight": five, "other": five}, x), 53.0)
    expect(call(module, {"weight": five, "shift": five}, x, strict=True), 55.0)
    with raises(RuntimeError, like="missing"):
        call(module, {"weight": five}, x, strict=True)
    with raises(RuntimeError, like="missing"):
        call(module, {"shift": five}, x, strict=True)
    with raises(RuntimeError, like="unexpected"):
        call(module, {"weight": five, "shift": five, "other": five}, x, strict=True)


@claim("func.call-gradient", docs=CALL)
def gradients_go_to_the_given_tensors(torch: Torch) -> None:
    """grad() and backward() differentiate a functional call by the given tensors alone."""
    func, x, module = torch.func, torch.tensor(10.0), affine(torch)
    found = func.grad(lambda p: func.functional_call(module, p, x) ** 2)({"weight": x / 2})
    expect(found["weight"], 1060.0)
    given = torch.tensor(5.0, requires_grad=True)
    func.functional_call(module, {"weight": given}, x).backward()
    expect([given.grad, module.weight.grad], [10.0, None])


@claim("func.call-parametrized-original", docs=CALL)
def the_original_goes_through_the_parametrization(torch: Torch) -> None:
    """A value for parametrizations.NAME.original is passed through the parametrization."""
    call, module = torch.func.functional_call, affine(torch)
    torch.nn.utils.parametrize.register_parametrization(module, "weight", torch.nn.Hardtanh(0, 4))
    given = {"0.parametrizations.weight.original": torch.tensor(5.0)}
    expect(call(torch.nn.Sequential(module), given, torch.tensor(10.0)), 43.0)


@claim("func.call-parametrized-name", docs=CALL)
def the_plain_name_does_not_bypass_a_parametrization(torch: Torch) -> None:
    """A value for a parametrized name goes through right_inverse and forward, or else raises."""
    call, x = torch.func.functional_call, torch.tensor(10.0)
    plain, invertible, clip = affine(torch), affine(torch), torch.nn.Hardtanh(0, 4)
    clip.right_inverse = lambda value: value
    torch.nn.utils.parametrize.register_parametrization(invertible, "weight", clip)
    expect(call(invertible, {"weight": torch.tensor(5.0)}, x), 43.0)
    torch.nn.utils.parametrize.register_parametrization(plain, "weight", torch.nn.Hardtanh(0, 4))
    with raises(RuntimeError, like="right_inverse"):
        call(plain, {"weight": torch.tensor(5.0)}, x)


@claim("func.stack-state", docs=(STACK, "func.whirlwind_tour"))
def stacked_state_runs_an_ensemble(torch: Torch) -> None:
    """Parameters and buffers are stacked in order under their full names, ready for vmap()."""
    func = torch.func
    models = [torch.nn.Sequential(affine(torch, *state)) for state in ((2.0, 3.0), (5.0, 7.0))]
    parameters, buffers = func.stack_module_state(models)
    expect(list(parameters.items()), [["0.weight", [2.0, 5.0]]])
    expect(list(buffers.items()), [["0.shift", [3.0, 7.0]]])
    ensemble = func.vmap(lambda *state: func.functional_call(models[0], state, torch.tensor(10.0)))
    expect(ensemble(parameters, buffers), [23.0, 57.0])


@claim("func.stack-makes-leaves", docs=STACK)
def stacked_parameters_are_new_leaves(torch: Torch) -> None:
    """An optimizer can step the stacked parameters, and the modules' own are left alone."""
    stack, models = torch.func.stack_module_state, [affine(torch, 2.0), affine(torch, 5.0)]
    weights = stack(models)[0]["weight"]
    expect([weights.is_leaf, weights.requires_grad], [True, True])
    (weights * weights).sum().backward()
    torch.optim.SGD([weights], lr=0.25).step()
    expect(weights, [1.0, 2.5])
    expect([models[0].weight, models[0].weight.grad], [2.0, None])


@claim("func.stack-needs-like-modules", docs=STACK)
def unlike_modules_are_refused(torch: Torch) -> None:
    """stack_module_state() refuses modules in different modes or of different classes."""
    stack = torch.func.stack_module_state
    expect(stack([affine(torch).eval(), affine(torch, 5.0).eval()])[0]["weight"], [2.0, 5.0])
    with raises(RuntimeError, like="mode"):
        stack([affine(torch), affine(torch).eval()])
    with raises(RuntimeError, like="class"):
        stack([torch.nn.Identity(), torch.nn.ReLU()])


@claim("func.replace-batch-norm", docs="torch.func.replace_all_batch_norm_modules_")
def running_statistics_are_removed_at_any_depth(torch: Torch) -> None:
    """Every batch normalisation in a module loses its running statistics, in place."""
    replace, nn = torch.func.replace_all_batch_norm_modules_, torch.nn
    norms = [nn.BatchNorm1d(1), nn.BatchNorm2d(1), nn.BatchNorm3d(1)]
    replace(nn.Sequential(norms[0], nn.Sequential(norms[1])))
    replace(norms[2])
    for norm in norms:
        expect([norm.running_mean, norm.running_var, norm.track_running_stats], [None, None, False])
