"""An adapter for real PyTorch that plants the fault whose case the file at $PLANTED names."""

import contextlib
import os
from pathlib import Path
from unittest import mock

import torch
from torch.nn import functional
from torch.nn.utils import parametrize

Module, Scaler, utils = torch.nn.Module, torch.amp.GradScaler, torch.nn.utils


def forcing(**forced):
    return lambda real: lambda *args, **options: real(*args, **{**options, **forced})


def changing(position, value):
    """Replace one positional argument, as a layer passes it to its function."""

    def wrap(real):
        return lambda *args, **options: real(
            *args[:position], value, *args[position + 1 :], **options
        )

    return wrap


def first_group_only(real):
    def method(optimizer, *args, **options):
        with mock.patch.object(optimizer, "param_groups", optimizer.param_groups[:1]):
            return real(optimizer, *args, **options)

    return method


def own_parameters_only(real):
    def method(module, *args, **options):
        with mock.patch.object(module, "_modules", {}):
            return real(module, *args, **options)

    return method


def each_alone(real):
    return lambda parameters, *args, **options: max(real(p, *args, **options) for p in parameters)


def upper_bound_only(_):
    return lambda held, limit, **_: [p.grad.clamp_(max=limit) for p in held if p.grad is not None]


def detached(real):
    return lambda *args, **options: real(*args, **options).detach().requires_grad_()


def instead(function):
    return lambda _: function


# The case that should catch it, then the owner, the name, and what becomes of the real thing.
FAULTS = [
    ("module-hooks.forward-order [after]", Module, "register_forward_hook", forcing(prepend=False)),
    (
        "module-hooks.forward-order [before]",
        Module,
        "register_forward_pre_hook",
        forcing(prepend=True),
    ),
    ("module-hooks.always-call", Module, "register_forward_hook", forcing(always_call=False)),
    ("module-hooks.keywords [after]", Module, "register_forward_hook", forcing(with_kwargs=True)),
    ("module-backward.order [hook]", Module, "register_full_backward_hook", forcing(prepend=False)),
    (
        "module-backward.order [pre-hook]",
        Module,
        "register_full_backward_pre_hook",
        forcing(prepend=False),
    ),
    ("parameters.zero-grad", Module, "zero_grad", own_parameters_only),
    ("parameters.requires-grad", Module, "requires_grad_", own_parameters_only),
    ("parameters.keep-vars", Module, "state_dict", forcing(keep_vars=True)),
    ("clipping.norm [one]", utils, "clip_grad_norm_", forcing(norm_type=2.0)),
    ("clipping.norm [default]", utils, "clip_grad_norm_", each_alone),
    ("clipping.non-finite", utils, "clip_grad_norm_", forcing(error_if_nonfinite=False)),
    ("clipping.value", utils, "clip_grad_value_", upper_bound_only),
    ("optimizers.zero-grad", torch.optim.Optimizer, "zero_grad", first_group_only),
    ("optimizers.none-skips", torch.optim.Optimizer, "zero_grad", forcing(set_to_none=False)),
    ("optimizers.maximize [Adam]", torch.optim.Adam, "__init__", forcing(maximize=False)),
    ("optimizers.momentum", torch.optim.SGD, "__init__", forcing(dampening=0)),
    ("embedding.padding [Embedding]", functional, "embedding", changing(2, None)),
    ("embedding.frequency [Embedding]", functional, "embedding", changing(5, False)),
    ("embedding.freeze [Embedding]", torch.nn.Embedding, "from_pretrained", forcing(freeze=False)),
    ("losses.ignore-index [nll_loss]", functional, "nll_loss", forcing(ignore_index=-100)),
    ("losses.ctc [ctc_loss]", functional, "ctc_loss", forcing(zero_infinity=False)),
    ("amp.skip", Scaler, "_maybe_opt_step", instead(lambda _, optimizer, state: optimizer.step())),
    ("amp.scale", Scaler, "__init__", forcing(growth_interval=1)),
    ("amp.custom-function", torch.amp, "custom_bwd", instead(lambda function, **_: function)),
    ("parametrize.cached", parametrize, "cached", instead(contextlib.nullcontext)),
    (
        "parametrize.remove",
        parametrize,
        "remove_parametrizations",
        forcing(leave_parametrized=False),
    ),
    ("factories.requires-grad [linspace]", torch, "linspace", forcing(requires_grad=False)),
    ("factories.sharing", torch, "as_tensor", detached),
]


@contextlib.contextmanager
def conformance_case():
    planted = Path(os.environ["PLANTED"]).read_text()
    if not planted:
        yield
        return
    ((_, owner, name, spoil),) = [each for each in FAULTS if each[0] == planted]
    with mock.patch.object(owner, name, spoil(getattr(owner, name))):
        yield


def __getattr__(name):
    return getattr(torch, name)
