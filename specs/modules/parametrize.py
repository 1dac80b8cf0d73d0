"""Parametrizations: a module's tensor that is computed from another whenever it is read."""

from __future__ import annotations

import copy
from typing import Any

from conformance import Torch, claim, expect, raises

REGISTER = "torch.nn.utils.parametrize.register_parametrization"
REMOVE = "torch.nn.utils.parametrize.remove_parametrizations"
CACHED = "torch.nn.utils.parametrize.cached"


def holder(torch: Torch) -> Any:
    module = torch.nn.Module()
    module.weight = torch.nn.Parameter(torch.tensor([2.0, 3.0]))
    module.bias = torch.nn.Parameter(torch.tensor([5.0]))
    module.register_buffer("mask", torch.tensor([7.0]))
    return module


def mapping(torch: Torch, forward: Any, right_inverse: Any = None) -> Any:
    module = torch.nn.Module()
    module.forward = forward
    if right_inverse:
        module.right_inverse = right_inverse
    return module


@claim("parametrize.gradient", docs=REGISTER)
def gradient_reaches_the_original(torch: Torch) -> None:
    """Parametrizations apply in order, and the same parameter is differentiated and trained."""
    register = torch.nn.utils.parametrize.register_parametrization
    module = holder(torch)
    original = module.weight
    optimizer = torch.optim.SGD([original], lr=0.5)
    register(module, "weight", mapping(torch, lambda w: w + 1))
    register(module, "weight", mapping(torch, lambda w: w * w))
    expect([module.weight, module.bias], [[9.0, 16.0], [5.0]])
    expect(module.parametrizations.weight.original is original, True)
    expect(original, [2.0, 3.0])
    module.weight.sum().backward()
    expect(original.grad, [6.0, 8.0])
    optimizer.step()
    expect(module.weight, [0.0, 0.0])


@claim("parametrize.containers", docs=REGISTER)
def each_tensor_has_a_list_in_one_dict(torch: Torch) -> None:
    """`parametrizations` is a ModuleDict with a ParametrizationList for each tensor or buffer."""
    parametrize = torch.nn.utils.parametrize
    module, square = holder(torch), mapping(torch, lambda w: w * w)
    parametrize.register_parametrization(module, "weight", square)
    parametrize.register_parametrization(module, "mask", square)
    expect(isinstance(module.parametrizations, torch.nn.ModuleDict), True)
    expect(isinstance(module.parametrizations, parametrize.ParametrizationList), False)
    expect(isinstance(module.parametrizations["weight"], parametrize.ParametrizationList), True)
    expect([each is square for each in module.parametrizations.weight], [True])
    expect([module.mask, list(module.buffers())], [[49.0], [[7.0]]])
    with raises(ValueError, like="does not have a parameter"):
        parametrize.register_parametrization(module, "absent", square)


@claim("parametrize.training-mode", docs=REGISTER)
def parametrization_takes_the_hosts_mode(torch: Torch) -> None:
    """A parametrization takes the training mode of its module when it is registered."""
    for mode in (True, False):
        negate = mapping(torch, lambda w: -w).train(not mode)
        torch.nn.utils.parametrize.register_parametrization(
            holder(torch).train(mode), "weight", negate
        )
        expect(negate.training, mode)


@claim("parametrize.right-inverse", docs=REGISTER)
def assignment_inverts_in_reverse_order(torch: Torch) -> None:
    """The first right_inverse makes the original, and an assignment inverts all, last first."""
    register = torch.nn.utils.parametrize.register_parametrization
    module = holder(torch)
    register(module, "weight", mapping(torch, lambda w: w * 4, lambda w: w / 4))
    register(module, "weight", mapping(torch, lambda w: w + 1, lambda w: w - 1))
    expect(module.parametrizations.weight.original, [0.5, 0.75])
    module.weight = torch.tensor([9.0, 21.0])
    expect([module.parametrizations.weight.original, module.weight], [[2.0, 5.0], [9.0, 21.0]])
    register(module, "weight", mapping(torch, lambda w: -w))
    with raises(RuntimeError, like="right_inverse"):
        module.weight = torch.tensor([9.0, 21.0])


@claim("parametrize.several-originals", docs=REGISTER)
def tuple_from_right_inverse_makes_new_parameters(torch: Torch) -> None:
    """A right_inverse that returns a tuple makes new parameters, which an older optimizer lacks."""
    module = holder(torch)
    optimizer = torch.optim.SGD(module.parameters(), lr=1.0)
    product = mapping(torch, lambda a, b: a * b, lambda w: (w / 4, torch.full_like(w, 4.0)))
    torch.nn.utils.parametrize.register_parametrization(module, "weight", product)
    held = module.parametrizations.weight
    module.weight.sum().backward()
    optimizer.step()
    expect([name for name, _ in held.named_parameters()], ["original0", "original1"])
    expect([held.original0, held.original1], [[0.5, 0.75], [4.0, 4.0]])
    expect([held.original0.grad, held.original1.grad], [[4.0, 4.0], [0.5, 0.75]])
    module.weight = torch.tensor([8.0, 20.0])
    expect(held.original0, [2.0, 5.0])


@claim("parametrize.checks", docs=REGISTER)
def unsafe_skips_the_trial_calls(torch: Torch) -> None:
    """Registering tries both methods once; if unsafe, only the first right_inverse is called."""
    register = torch.nn.utils.parametrize.register_parametrization
    log: list[str] = []

    def logged(name: str, tensor: Any) -> Any:
        log.append(name)
        return tensor * 1

    both = mapping(torch, lambda w: logged("forward", w), lambda w: logged("inverse", w))
    register(holder(torch), "weight", both)
    expect(sorted(log), ["forward", "inverse"])
    log.clear()
    module = holder(torch)
    register(module, "weight", both, unsafe=True)
    register(module, "weight", both, unsafe=True)
    expect(log, ["inverse"])


@claim("parametrize.unsafe", docs=REGISTER)
def only_unsafe_may_change_shape_or_dtype(torch: Torch) -> None:
    """A parametrization may change the shape or the dtype only if it is unsafe."""
    parametrize = torch.nn.utils.parametrize
    for change, result in ((lambda w: w.sum(), 5.0), (lambda w: w.double(), [2.0, 3.0])):
        module, changing = holder(torch), mapping(torch, change)
        with raises(ValueError, like="unsafe"):
            parametrize.register_parametrization(module, "weight", changing)
        with raises(ValueError, like="unsafe"):
            parametrize.ParametrizationList([changing], module.weight)
        expect(parametrize.ParametrizationList([changing], module.weight, unsafe=True)(), result)
        parametrize.register_parametrization(module, "weight", changing, unsafe=True)
        expect(module.weight, result)


@claim("parametrize.cached", docs=CACHED)
def cache_lasts_until_the_outermost_exit(torch: Torch) -> None:
    """Under cached(), each tensor is computed at its first use and kept until the block ends."""
    parametrize = torch.nn.utils.parametrize
    module = holder(torch)
    for name in ("weight", "mask"):
        parametrize.register_parametrization(module, name, mapping(torch, lambda w: w * w))
    with parametrize.cached():
        module.parametrizations.mask.original.add_(1)
        with parametrize.cached():
            first = module.weight
        expect([module.weight is first, module.mask is module.mask], [True, True])
        expect(module.mask, [64.0])
        (module.weight * 10 + module.weight).sum().backward()
    expect(module.parametrizations.weight.original.grad, [44.0, 66.0])
    expect([module.weight is first, module.weight is module.weight], [False, False])
    with parametrize.cached():
        expect(module.weight is first, False)


@claim("parametrize.cached-copy", docs=CACHED)
def copy_has_its_own_cached_value(torch: Torch) -> None:
    """Under cached(), a deep copy of a module uses its own parameter, as it does outside."""
    parametrize = torch.nn.utils.parametrize
    module = holder(torch)
    parametrize.register_parametrization(module, "weight", mapping(torch, lambda w: w * w))
    twin = copy.deepcopy(module)
    originals = [each.parametrizations.weight.original for each in (module, twin)]
    plain = torch.autograd.grad((module.weight + 10 * twin.weight).sum(), originals)
    expect(plain, [[4.0, 6.0], [40.0, 60.0]])
    with parametrize.cached():
        loss = (module.weight + 10 * twin.weight).sum()
    cached = torch.autograd.grad(loss, originals, allow_unused=True)
    expect(cached, [[4.0, 6.0], [40.0, 60.0]])


@claim(
    "parametrize.queries",
    docs=[
        "torch.nn.utils.parametrize.is_parametrized",
        "torch.nn.utils.parametrize.type_before_parametrizations",
    ],
)
def queries_tell_what_is_parametrized(torch: Torch) -> None:
    """is_parametrized() answers for a module or a name, and the class from before can be had."""
    parametrize = torch.nn.utils.parametrize
    layer = torch.nn.Linear(1, 1)
    expect(parametrize.is_parametrized(layer), False)
    expect(parametrize.type_before_parametrizations(layer) is torch.nn.Linear, True)
    parametrize.register_parametrization(layer, "bias", mapping(torch, lambda w: -w))
    expect(parametrize.is_parametrized(layer), True)
    expect([parametrize.is_parametrized(layer, name) for name in ("weight", "bias")], [False, True])
    expect(parametrize.type_before_parametrizations(layer) is torch.nn.Linear, True)


@claim("parametrize.remove", docs=REMOVE)
def removal_leaves_the_output_or_the_original(torch: Torch) -> None:
    """Removal leaves the current value as a parameter, or on request the original."""
    parametrize = torch.nn.utils.parametrize
    module = holder(torch)
    for name in ("weight", "bias"):
        parametrize.register_parametrization(module, name, mapping(torch, lambda w: w * w))
    expect(parametrize.remove_parametrizations(module, "weight") is module, True)
    expect([module.weight, module.bias], [[4.0, 9.0], [25.0]])
    module.weight.sum().backward()
    expect(module.weight.grad, [1.0, 1.0])
    parametrize.remove_parametrizations(module, "bias", leave_parametrized=False)
    expect([module.bias, parametrize.is_parametrized(module)], [[5.0], False])


@claim("parametrize.remove-refusals", docs=REMOVE)
def removal_refuses_what_it_cannot_restore(torch: Torch) -> None:
    """Removal refuses a plain tensor, a new dtype, and going back to several originals."""
    parametrize = torch.nn.utils.parametrize
    module = holder(torch)
    with raises(ValueError, like="does not have a parametrization"):
        parametrize.remove_parametrizations(module, "weight")
    parametrize.register_parametrization(
        module, "bias", mapping(torch, lambda w: w.double()), unsafe=True
    )
    with raises(RuntimeError):
        parametrize.remove_parametrizations(module, "bias")
    parametrize.register_parametrization(
        module, "weight", mapping(torch, lambda a, b: a + b, lambda w: (w * 3, -w))
    )
    with raises(ValueError, like="sequence of tensors"):
        parametrize.remove_parametrizations(module, "weight", leave_parametrized=False)
    expect(parametrize.remove_parametrizations(module, "weight").weight, [4.0, 6.0])


@claim("parametrize.remove-from-copy", docs=REMOVE)
def removal_from_a_copy_spares_the_original(torch: Torch) -> None:
    """Removing a parametrization from a deep copy leaves the first module as it was."""
    parametrize = torch.nn.utils.parametrize
    module = holder(torch)
    parametrize.register_parametrization(module, "weight", mapping(torch, lambda w: w * w))
    twin = parametrize.remove_parametrizations(copy.deepcopy(module), "weight")
    expect([twin.weight, module.parametrizations.weight()], [[4.0, 9.0], [4.0, 9.0]])
    expect(getattr(module, "weight", None), [4.0, 9.0])


@claim(
    "parametrize.transfer", docs="torch.nn.utils.parametrize.transfer_parametrizations_and_params"
)
def transfer_takes_one_name_or_all(torch: Torch) -> None:
    """A transfer gives a module one parametrized tensor or all, and creates what it lacks."""
    parametrize = torch.nn.utils.parametrize
    transfer = parametrize.transfer_parametrizations_and_params
    source, target = holder(torch), torch.nn.Module()
    expect(list(transfer(source, target).parameters()), [])
    for name in ("weight", "bias"):
        parametrize.register_parametrization(source, name, mapping(torch, lambda w: w * w))
    expect(transfer(source, target, "bias") is target, True)
    expect([target.bias, hasattr(target, "weight")], [[25.0], False])
    whole = transfer(source, torch.nn.Module())
    expect([whole.weight, whole.bias], [[4.0, 9.0], [25.0]])
    expect(whole.parametrizations.weight.original, [2.0, 3.0])


@claim(
    "parametrize.transfer-with-state",
    docs="torch.nn.utils.parametrize.transfer_parametrizations_and_params",
    cases={name: {"name": name} for name in ("weight_norm", "orthogonal", "spectral_norm")},
)
def transfer_keeps_the_tensor(torch: Torch, name: str) -> None:
    """After the transfer of a built-in parametrization, both modules have the source's weight."""
    source, target = torch.nn.Linear(2, 2), torch.nn.Linear(2, 2)
    source.weight = torch.nn.Parameter(torch.tensor([[0.0, 3.0], [1.0, 0.0]]))
    target.weight = torch.nn.Parameter(torch.tensor([[4.0, 1.0], [2.0, 1.0]]))
    getattr(torch.nn.utils.parametrizations, name)(source).eval()
    before = source.weight.detach().clone()
    torch.nn.utils.parametrize.transfer_parametrizations_and_params(source, target).eval()
    kept = [torch.allclose(each.weight, before, atol=1e-3) for each in (source, target)]
    expect(kept, [True, True])


@claim("parametrize.orthogonal-base", docs="torch.nn.utils.parametrizations.orthogonal")
def the_base_is_as_large_as_the_longer_side(torch: Torch) -> None:
    """orthogonal() stores a square base of the weight's longer side, unless told not to."""
    orthogonal, linear = torch.nn.utils.parametrizations.orthogonal, torch.nn.Linear
    tall, wide = orthogonal(linear(2, 3)), orthogonal(linear(3, 2))
    expect([each.parametrizations.weight[0].base.shape for each in (tall, wide)], [[3, 3], [3, 3]])
    plain = orthogonal(linear(2, 2), use_trivialization=False)
    expect(hasattr(plain.parametrizations.weight[0], "base"), False)
