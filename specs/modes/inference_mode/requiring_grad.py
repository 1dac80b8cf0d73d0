"""Inference tensors that require grad, used after inference mode has ended."""

from __future__ import annotations

from typing import Any

from conformance import Torch, claim, expect

NOTE = "notes/autograd"


@claim(
    "inference-mode.tracked-operand",
    docs=NOTE,
    cases={
        "sum": {"name": "sum", "value": 7.0},
        "mean": {"name": "mean", "value": 3.5},
        "abs": {"name": "abs", "value": [2.0, 5.0]},
    },
)
def an_operation_on_it_alone_is_not_recorded(torch: Torch, name: str, value: Any) -> None:
    """An operation on an inference tensor alone has no history, even if that requires grad."""
    with torch.inference_mode():
        x = torch.tensor([2.0, 5.0], requires_grad=True)
    result = getattr(x, name)()
    expect((result, result.requires_grad), (value, False))


@claim("inference-mode.tracked-with-indices", docs=NOTE)
def returned_indices_do_not_start_a_recording(torch: Torch) -> None:
    """max(dim) of an inference tensor has no history, although it also returns normal indices."""
    with torch.inference_mode():
        x = torch.tensor([2.0, 5.0], requires_grad=True)
    value, index = x.max(0)
    expect((value.requires_grad, index.is_inference()), (False, False))


@claim(
    "inference-mode.tracked-power",
    docs=NOTE,
    cases={"first": {"exponent": 1}, "second": {"exponent": 2}},
)
def no_power_of_an_inference_tensor_is_recorded(torch: Torch, exponent: int) -> None:
    """A power of an inference tensor that requires grad has no history, whatever the exponent."""
    with torch.inference_mode():
        x = torch.tensor([2.0], requires_grad=True)
    expect((x**exponent).requires_grad, False)


@claim("inference-mode.tracked-detach", docs="torch.Tensor.detach_")
def an_inference_tensor_can_be_detached_in_place(torch: Torch) -> None:
    """After detach_(), an inference tensor no longer requires grad, as after detach()."""
    with torch.inference_mode():
        x = torch.tensor([2.0], requires_grad=True)
    expect(x.detach().requires_grad, False)
    x.detach_()
    expect(x.requires_grad, False)
