"""What is recorded of a script that real PyTorch runs, and which scripts are refused."""

import textwrap

import pytest

from conformance.errors import UsageError
from conformance.runner.worker import started
from conformance.usage.coverage import load_coverage
from conformance.usage.recording import record_on

pytestmark = pytest.mark.slow

LAYERS = """
import torch

class Square(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        return x.erf()

    @staticmethod
    def backward(ctx, grad):
        return grad.erfc()

def block(x):
    return x.tanh()  # Tensor.tanh
"""
TRAINING = """
import argparse
import pathlib
import signal
import torch
from torch.utils.checkpoint import checkpoint
import layers

def step(model, batch):
    x = model(batch)  # nn.functional.linear nn.functional.relu
    x = 2 * x[0] @ x.T  # Tensor.mul Tensor.__getitem__ Tensor.matmul Tensor.T
    x += torch.linalg.vector_norm(-x.float())  # Tensor.neg Tensor.add_ linalg.vector_norm
    x.register_hook(lambda grad: grad.sign())
    x = layers.Square.apply(checkpoint(layers.block, x, use_reentrant=True))
    with torch.no_grad():
        x.cos().view(-1)
    batch.exp()
    x.sum().backward()  # Tensor.sum

if __name__ == "__main__":
    argparse.ArgumentParser().parse_args()
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    model = torch.nn.Sequential(torch.nn.Linear(3, 3), torch.nn.ReLU())
    loader = torch.utils.data.DataLoader(torch.ones(100, 3), 2, num_workers=1)
    print("x" * 5_000_000)
    try:
        while True:
            for batch in loader:
                try:
                    step(model, batch)
                except BaseException:
                    pass
    finally:
        pathlib.Path(__file__).with_name("saved").touch()
"""
TRANSFORMS = """
import torch
from torch import func

x = torch.ones(3)
func.grad(lambda x: func.vmap(torch.sin)(x).sum())(x)  # sin Tensor.sum
func.jvp(lambda y: y.cosh() + x.sinh(), (x,), (x,))  # Tensor.cosh Tensor.add
x.requires_grad_()
y = torch.compile(lambda x: x.atan(), fullgraph=True)(x)  # Tensor.atan
for index in range(20):
    torch.autograd.grad(y, x, x.detach(), create_graph=True)
with torch.autocast("cpu"):
    y.prod().backward()  # Tensor.prod

@torch.jit.script
def scripted(x):
    return torch.cos(x)

scripted(x)
torch.optim.AdamW([x]).step()
"""


@pytest.fixture(scope="module")
def workers():
    with started(["torch"], jobs=1) as own:
        yield own


@pytest.fixture
def record(workers, tmp_path):
    def run(text, timeout=20):
        (tmp_path / "train.py").write_text(textwrap.dedent(text))
        return record_on(workers, tmp_path / "train.py", load_coverage().watched, timeout)

    return run


def of_kind(calls, kind):
    return {(call.name, call.place) for call in calls if call.kind == kind}


def marked(file, text):
    lines = enumerate(text.splitlines(), 1)
    return {(name, f"{file}:{n}") for n, line in lines for name in line.partition("# ")[2].split()}


def test_an_endless_script_is_stopped_with_just_what_it_differentiates(record, tmp_path):
    (tmp_path / "layers.py").write_text(LAYERS)
    calls, (ending,) = record(TRAINING)
    assert of_kind(calls, "operator") == marked("train.py", TRAINING) | marked("layers.py", LAYERS)
    assert of_kind(calls, "custom") == {("Square", "train.py:14")}
    assert of_kind(calls, "feature") == {
        ("an in-place operation", "train.py:12"),
        ("Tensor.register_hook", "train.py:13"),
        ("utils.checkpoint.checkpoint", "train.py:14"),
        ("a custom Function", "train.py:14"),
        ("no_grad", "train.py:15"),
        ("a backward pass", "train.py:18"),
    }
    assert ending.endswith("was stopped after 6 passes.")
    assert not (tmp_path / "saved").exists()


def test_transforms_and_compiled_code_show_their_operators(record):
    calls, (ending,) = record(TRANSFORMS)
    assert of_kind(calls, "operator") == marked("train.py", TRANSFORMS)
    features = {name for name, _ in of_kind(calls, "feature")}
    assert {"func.grad", "func.vmap", "func.jvp", "compile", "autocast"} <= features
    assert "optim.Optimizer" in features
    assert "no_grad" not in features
    assert ("a call of TorchScript", "train.py:19") in of_kind(calls, "feature")
    assert ("a pass with create_graph", "train.py:11") in of_kind(calls, "feature")
    assert ending.endswith("ran to its end.")


STEP = "import os, sys, time, torch\ntorch.ones((), requires_grad=True).sin().backward()\n"


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        (STEP + "raise ValueError('no data')", "failed with ValueError at train.py:3: no data"),
        (STEP + "sys.exit('no data')", "exited with code 1: no data"),
        (STEP + "os.abort()", "crashed with SIGABRT"),
        ("import torch\ntorch.ones(1, requires_grad=True).sin()", "differentiates nothing"),
    ],
)
def test_a_script_that_fails_or_differentiates_nothing_is_refused(record, text, complaint):
    with pytest.raises(UsageError, match=complaint):
        record(text)


def test_a_script_that_hangs_before_any_pass_is_refused(record):
    with pytest.raises(UsageError, match=r"no backward pass in 0\.3 s"):
        record("import time\ntime.sleep(1000)", timeout=0.1)
