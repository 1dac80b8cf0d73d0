"""`check` beside `gradcheck` on published libraries, for reports/libraries.md.

Run it in an environment that has the versions which that report lists. Its arguments select calls
by the start of their names, and `-v` prints what `check` says.
"""

import copy
import sys
import time
import warnings
from functools import partial
from importlib import import_module as lib
from importlib import metadata, util

import torch
from torch import nn, rand, randn
from torch.autograd import gradcheck, gradgradcheck

from conformance import check
from conformance.checking.trees import leaves, rebuilt


def timm_activations():
    """By its file, since the package imports torchvision."""
    path = metadata.distribution("timm").locate_file("timm/layers/activations_me.py")
    spec = util.spec_from_file_location("activations_me", path)
    module = util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def definite(a):
    return a @ a.mT + torch.eye(a.shape[-1], dtype=a.dtype)


def operator(a):
    return lib("linear_operator").to_linear_operator(definite(a))


def pose(kind, x):
    pypose = lib("pypose")
    return pypose.LieTensor(x, ltype=getattr(pypose, f"{kind}_type"))


def quadratic_program(a, p, g, h):
    none = torch.empty(0, dtype=a.dtype)
    return lib("qpth.qp").QPFunction(verbose=-1)(definite(a), p, g, h, none, none)


def root(a):
    find = lib("xitorch.optimize").rootfinder
    return find(
        lambda y, a: y**3 + y - a, torch.zeros_like(a), params=(a,), f_tol=1e-11, x_tol=1e-11
    )


def matrix(a, **options):
    return lib("xitorch").LinearOperator.m(definite(a), **options)


class Flow(nn.Linear):
    def forward(self, y):
        times = torch.tensor([0.0, 0.5], dtype=y.dtype)
        field = lambda t, y: nn.functional.linear(y, self.weight, self.bias).tanh()  # noqa: E731
        solve = partial(
            lib("torchdiffeq").odeint_adjoint, method="rk4", options={"step_size": 0.025}
        )
        return solve(field, y, times, adjoint_params=(self.weight, self.bias))


def reversible():
    memcnn = lib("memcnn")
    coupling = memcnn.AdditiveCoupling(nn.Linear(2, 2), nn.Linear(2, 2))
    return memcnn.InvertibleModuleWrapper(coupling, keep_input=True)


def revtorch():
    own = lib("revtorch")
    return own.ReversibleSequence(
        nn.ModuleList([own.ReversibleBlock(nn.Linear(2, 2), nn.Linear(2, 2))])
    )


def spiking(name):
    return getattr(lib("spikingjelly.activation_based.surrogate"), name)


def calls():
    """Each as its name, a function that makes the callable, the arguments and any options."""
    x, surrogate = randn(3, 4), {"surrogate": True}
    yield "entmax.entmax15", lambda: lib("entmax").entmax15, (2 * x,)
    yield "entmax.entmax_bisect", lambda: lib("entmax").entmax_bisect, (2 * x, torch.tensor(1.5))
    yield "snntorch.sigmoid", lambda: lib("snntorch.surrogate").sigmoid(), (x / 9,), surrogate
    wavelets = lambda: lib("pytorch_wavelets")  # noqa: E731
    for mode in ("zero", "symmetric"):
        make = lambda mode=mode: wavelets().DWTForward(J=1, wave="db2", mode=mode)  # noqa: E731
        yield f"pytorch-wavelets.DWTForward {mode}", make, (randn(1, 1, 6, 6),)
    line = lambda kind: getattr(wavelets(), f"DWT1D{kind}")(wave="db2", mode="periodic")  # noqa: E731
    ramp = torch.arange(6.0).reshape(1, 1, 6)
    yield "pytorch-wavelets.DWT1DForward periodic", partial(line, "Forward"), (ramp,)
    yield "pytorch-wavelets.DWT1DInverse periodic", partial(line, "Inverse"), ((ramp, [-ramp]),)
    bands = (randn(1, 1, 2, 2), [randn(1, 1, 3, 2, 2)])
    yield "pytorch-wavelets.DWTInverse", lambda: wavelets().DWTInverse(wave="db1"), (bands,)
    for name in ("swish", "mish", "hard_sigmoid", "hard_swish", "hard_mish"):
        yield f"timm.{name}_me", lambda n=name: getattr(timm_activations(), f"{n}_me"), (2 * x,)
    swish = lambda: lib("efficientnet_pytorch.utils").MemoryEfficientSwish()  # noqa: E731
    yield "efficientnet-pytorch.swish", swish, (x,)
    yield "sparsemax.Sparsemax", lambda: lib("sparsemax").Sparsemax(-1), (x,)
    yield "sparsemax.Sparsemax dim 0", lambda: lib("sparsemax").Sparsemax(0), (randn(3, 2, 4),)
    for name in ("procrustes", "special_procrustes"):
        yield f"roma.{name}", lambda n=name: getattr(lib("roma"), n), (randn(2, 3, 3),)
    a, b = randn(3, 3), randn(3, 2)
    yield "linear-operator.solve", lambda: lambda a, b: operator(a).solve(b), (a, b)
    yield "linear-operator.matmul", lambda: lambda a, b: operator(a).matmul(b), (a, b)
    yield "linear-operator.inv_quad", lambda: lambda a, b: operator(a).inv_quad(b), (a, b)
    yield (
        "linear-operator.pivoted_cholesky",
        lambda: lambda a: operator(a).pivoted_cholesky(2),
        (a,),
    )
    for kind, size in (("so3", 3), ("se3", 6), ("sim3", 7)):
        act = lambda v, p, k=kind: pose(k, v).Exp().Act(p)  # noqa: E731
        yield f"pypose.{kind} Exp, Act", lambda f=act: f, (randn(2, size) / 2, randn(2, 3))
    log = lambda v: pose("se3", v).Exp().Inv().Log().tensor()  # noqa: E731
    yield "pypose.se3 Exp, Inv, Log", lambda: log, (randn(2, 6) / 2,)
    yield "qpth.QPFunction", lambda: quadratic_program, (a, 3 * randn(3), randn(2, 3), rand(2))
    yield "xitorch.rootfinder", lambda: root, (randn(3).double(),)
    solve = lambda a, b: lib("xitorch.linalg").solve(matrix(a), b, method="custom_exactsolve")  # noqa: E731
    yield "xitorch.solve", lambda: solve, (a, b)
    values = lambda a: lib("xitorch.linalg").symeig(matrix(a, is_hermitian=True))[0]  # noqa: E731
    yield "xitorch.symeig", lambda: values, (a,)
    yield "torchdiffeq.odeint_adjoint", lambda: Flow(2, 2).double(), (randn(2).double(),)
    yield "memcnn.InvertibleModuleWrapper", reversible, (x,)
    yield "revtorch.ReversibleSequence", revtorch, (x,)
    yield "pyro-ppl.safe_log", lambda: lib("pyro.ops.special").safe_log, (rand(4) + 0.1,)
    yield "pytorch-revgrad.RevGrad", lambda: lib("pytorch_revgrad").RevGrad(), (x,)
    for name in ("Sigmoid", "ATan", "SoftSign", "Erf"):
        yield f"spikingjelly.{name}", lambda n=name: spiking(n)(), (x,), surrogate


def by_pytorch(test, fn, args):
    """In float64, by every input and parameter."""
    if isinstance(fn, nn.Module):
        fn = copy.deepcopy(fn).double()
    inputs = [each.double().requires_grad_() for _, each in leaves(args)]
    parameters = list(fn.parameters()) if isinstance(fn, nn.Module) else []

    def flat(*tensors):
        rest = iter(tensors)
        return tuple(each for _, each in leaves(fn(*rebuilt(args, lambda _: next(rest)))))

    try:
        return "passes" if test(flat, (*inputs, *parameters), raise_exception=False) else "fails"
    except Exception:
        return "raises"


def main(words):
    warnings.simplefilter("ignore")
    torch.manual_seed(0)
    print(
        "| Call | `check` | Calls | CPU s | `gradcheck` | `gradgradcheck` |\n" + "| --- " * 6 + "|"
    )
    for name, make, args, *options in list(calls()):
        if not name.startswith(tuple(each for each in words if each != "-v") or ""):
            continue
        torch.manual_seed(0)
        fn, start = make(), time.process_time()
        result = check(fn, args, raise_exception=False, **dict(*options))
        seconds = time.process_time() - start
        failing = [law for law, each in result.judgements.items() if each.fails]
        verdict = "passes" if result else ", ".join(failing) or "undecided"
        theirs = [by_pytorch(test, fn, args) for test in (gradcheck, gradgradcheck)]
        print(
            f"| {name} | {verdict} | {result.calls} | {seconds:.1f} | {' | '.join(theirs)} |",
            flush=True,
        )
        if "-v" in words and not result:
            print(result)


if __name__ == "__main__":
    main(sys.argv[1:])
