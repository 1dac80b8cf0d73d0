"""Faults planted in real PyTorch's transforms and custom operators each refute a claim."""

import subprocess
import sys
from string import Template

import pytest

from conformance.results.storage import load_results

ADAPTER = Template("""
import torch
from torch import func, library


def plant(owner, name, faulty):
    real = getattr(owner, name)
    setattr(owner, name, lambda *args, **options: faulty(real, *args, **options))


def forcing(**forced):
    return lambda real, *args, **options: real(*args, **{**options, **forced})


def defaulting(**defaults):
    return lambda real, *args, **options: real(*args, **{**defaults, **options})


def swapping(real, *args, **options):
    return lambda *inputs: real(*args, **options)(*inputs)[::-1]


def keeping(real, module, tensors, *args, **options):
    result = real(module, tensors, *args, **options)
    if isinstance(tensors, dict) and "weight" in tensors:
        module._parameters["weight"] = tensors["weight"]
    return result


def copying(real, module, tensors, *args, **options):
    return real(module, {name: each.clone() for name, each in tensors.items()}, *args, **options)


FAULTS = {$faults}
planted = []


def conformance_case():
    # Each fault is in force for one case: the one that should find it.
    from contextlib import ExitStack

    owner, name, faulty = FAULTS[len(planted)]
    planted.append(name)
    stack = ExitStack()
    stack.callback(setattr, owner, name, getattr(owner, name))
    plant(owner, name, faulty)
    return stack


def __getattr__(name):
    return getattr(torch, name)
""")

FAULTS = {
    "func.grad-argnums": "func, 'grad', forcing(argnums=0)",
    "func.grad-and-value": "func, 'grad_and_value', swapping",
    "func.no-grad [grad]": "torch, 'no_grad', lambda real: torch.enable_grad()",
    "func.vjp-aux": "func, 'vjp', forcing(has_aux=False)",
    "func.jacobian-argnums [jacrev]": "func, 'jacrev', forcing(argnums=0)",
    "func.jacobian-aux [jacfwd]": "func, 'jacfwd', forcing(has_aux=False)",
    "func.which-mode": "func, 'jacfwd', lambda real, f: func.jacrev(f)",
    "func.jacrev-chunks": "func, 'jacrev', forcing(chunk_size=None)",
    "func.jacfwd-randomness": "func, 'jacfwd', defaulting(randomness='same')",
    "func.hessian": "func, 'hessian', forcing(argnums=0)",
    "func.jvp": "func, 'jvp', lambda real, f, at, along: real(f, at, along[::-1])",
    "func.linearize": "func, 'linearize', lambda real, f, *at: real(f, *at[::-1])",
    "func.functionalize [views]": "func, 'functionalize', forcing(remove='mutations')",
    "func.functionalize-inputs": "func, 'functionalize', lambda real, f: f",
    "func.call-replaces": "func, 'functional_call', keeping",
    "func.call-in-place": "func, 'functional_call', copying",
    "func.call-tied": "func, 'functional_call', defaulting(tie_weights=False)",
    "func.call-strict": "func, 'functional_call', forcing(strict=False)",
    "func.stack-state": "func, 'stack_module_state', lambda real, models: real(models[::-1])",
    "vmap.in-dims": "func, 'vmap', forcing(in_dims=0)",
    "vmap.out-dims": "func, 'vmap', forcing(out_dims=0)",
    "vmap.chunks": "func, 'vmap', forcing(chunk_size=None)",
    "vmap.randomness": "func, 'vmap', defaulting(randomness='different')",
    "custom-op.setup-context [function]": (
        "library, 'register_autograd', forcing(setup_context=None)"
    ),
    "custom-op.backward [method]": "library.CustomOpDef, 'register_autograd', lambda *_: None",
}


def verdicts(target, folder):
    selection = [f"-k{name}" for name in FAULTS]
    command = [sys.executable, "-m", "conformance", "run", "--target", target, *selection]
    subprocess.run([*command, "--json", folder / "run.json"], capture_output=True, cwd=folder)
    return {each.name: each.verdict for each in load_results(folder / "run.json").runs[0].results}


@pytest.mark.slow
def test_each_planted_fault_refutes_the_claim_that_covers_it(tmp_path):
    sound = verdicts("torch", tmp_path)
    assert {name: sound[name] for name in FAULTS} == dict.fromkeys(FAULTS, "holds")
    # Before any case, the worker enters conformance_case once to look at the device.
    in_order = (FAULTS.get(name, "torch, 'neg', forcing()") for name in ["the device", *sound])
    faults = ", ".join(f"{index}: ({fault})" for index, fault in enumerate(in_order))
    (tmp_path / "adapter.py").write_text(ADAPTER.substitute(faults=faults))
    faulty = verdicts("adapter.py", tmp_path)
    assert faulty == sound | dict.fromkeys(FAULTS, "refuted")
