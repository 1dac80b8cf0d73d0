"""A module's evaluation mode has nothing to do with the grad modes."""

from __future__ import annotations

from typing import Any

from conformance import Torch, claim, expect

NOTE = "notes/autograd"


@claim(
    "eval.still-records",
    docs=NOTE,
    cases={
        "eval": {"switch": lambda model: model.eval()},
        "train-false": {"switch": lambda model: model.train(False)},
    },
)
def evaluation_mode_still_computes_gradients(torch: Torch, switch: Any) -> None:
    """eval() and train(False) clear the training flag of every submodule, and gradients go on."""

    class Scale(torch.nn.Module):
        def forward(self, x: Any) -> Any:
            return x * self.weight

    model = Scale()
    model.weight = torch.nn.Parameter(torch.tensor(2.0))
    model.inner = torch.nn.Module()
    switch(model)
    expect([model.training, model.inner.training], [False, False])
    model(torch.tensor(5.0)).backward()
    expect(model.weight.grad, 5.0)


@claim(
    "eval.independent-of-grad-mode",
    docs=NOTE,
    cases={"no-grad": {"mode": "no_grad"}, "inference": {"mode": "inference_mode"}},
)
def grad_modes_and_training_flags_are_independent(torch: Torch, mode: str) -> None:
    """A grad mode leaves a module in training, and train() does not turn recording back on."""
    model = torch.nn.Module()
    model.weight = torch.nn.Parameter(torch.tensor(2.0))
    with getattr(torch, mode)():
        expect(model.training, True)
        model.eval()
        model.train()
        expect([model.training, (model.weight * 3).requires_grad], [True, False])
        model.eval()
    expect([model.training, (model.weight * 3).requires_grad], [False, True])


@claim("eval.up-to-the-module", docs=NOTE)
def only_a_module_that_reads_the_flag_changes(torch: Torch) -> None:
    """eval() changes the output only of a module whose forward reads self.training."""

    class Blind(torch.nn.Module):
        def forward(self, x: Any) -> Any:
            return x * 3

    class Aware(torch.nn.Module):
        def forward(self, x: Any) -> Any:
            return x * (3 if self.training else 5)

    x = torch.tensor(2.0)
    expect([Blind()(x), Aware()(x)], [6.0, 6.0])
    expect([Blind().eval()(x), Aware().eval()(x)], [6.0, 10.0])


@claim("eval.dropout", docs=NOTE)
def dropout_stops_only_in_evaluation_mode(torch: Torch) -> None:
    """Dropout keeps dropping under no_grad, and passes everything after eval()."""
    dropout = torch.nn.Dropout(p=1.0)
    x = torch.tensor([2.0, 3.0])
    with torch.no_grad():
        expect(dropout(x), [0.0, 0.0])
    dropout.eval()
    expect(dropout(x), [2.0, 3.0])


@claim("eval.batch-norm", docs=NOTE)
def running_statistics_stop_only_in_evaluation_mode(torch: Torch) -> None:
    """Batch normalisation updates its running mean under no_grad, but not after eval()."""
    norm = torch.nn.BatchNorm2d(1, momentum=0.5)
    batch = torch.tensor([[[[2.0, 10.0]]]])
    with torch.no_grad():
        norm(batch)
    expect(norm.running_mean, [3.0])
    norm.eval()
    norm(batch)
    expect(norm.running_mean, [3.0])


@claim("eval.leaves-flags-alone", docs=NOTE)
def switching_modes_neither_freezes_nor_thaws(torch: Torch) -> None:
    """Neither eval() nor train() changes which parameters require grad."""
    model = torch.nn.Module()
    model.frozen = torch.nn.Parameter(torch.tensor(2.0), requires_grad=False)
    model.trained = torch.nn.Parameter(torch.tensor(3.0))
    model.eval()
    expect([model.frozen.requires_grad, model.trained.requires_grad], [False, True])
    model.train()
    expect([model.frozen.requires_grad, model.trained.requires_grad], [False, True])
