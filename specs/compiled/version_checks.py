"""The check that saved tensors are unchanged, across the edges of a compiled region."""

from __future__ import annotations

from typing import Any

from conformance import Torch, claim, compiled, expect, raises

BACKENDS: dict[str, Any] = {"eager": {"backend": None}, "aot_eager": {"backend": "aot_eager"}}
WITH_INDUCTOR = {**BACKENDS, "inductor": {"backend": "inductor"}}


@claim("compiled.saved-input-changed-later", docs="notes/autograd", cases=BACKENDS)
def saved_input_changed_later(torch: Torch, backend: str | None) -> None:
    """Changing an input that the region saved makes the backward pass raise."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)
    scale = torch.tensor([3.0, 4.0])

    @compiled(torch, backend)
    def region(x: Any, scale: Any) -> Any:
        return (x * scale).sum()

    loss = region(x, scale)
    scale.add_(1)
    with raises(RuntimeError, like="in-?place"):
        loss.backward()


@claim("compiled.saved-output-changed-later", docs="notes/autograd", cases=BACKENDS)
def saved_output_changed_later(torch: Torch, backend: str | None) -> None:
    """Changing an output that the region saved makes the backward pass raise."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        return x.exp()

    y = region(x).add_(1)
    with raises(RuntimeError, like="in-?place"):
        y.sum().backward()


@claim("compiled.saved-view-changed-later", docs="notes/autograd", cases=BACKENDS)
def saved_view_changed_later(torch: Torch, backend: str | None) -> None:
    """Changing the base of a view that the region saved makes the backward pass raise."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)
    scale = torch.tensor([3.0, 4.0, 5.0])

    @compiled(torch, backend)
    def region(x: Any, scale: Any) -> Any:
        return (x * scale[1:]).sum()

    loss = region(x, scale)
    scale.add_(1)
    with raises(RuntimeError, like="in-?place"):
        loss.backward()


@claim("compiled.saved-transpose-changed-later", docs="notes/autograd", cases=BACKENDS)
def saved_transpose_changed_later(torch: Torch, backend: str | None) -> None:
    """Changing a weight whose transpose the region saved makes the backward pass raise."""
    x = torch.ones(1, 2, requires_grad=True)
    weight = torch.ones(2, 2)

    @compiled(torch, backend)
    def region(x: Any, weight: Any) -> Any:
        return (x @ weight.t()).sum()

    loss = region(x, weight)
    weight.add_(1)
    with raises(RuntimeError, like="in-?place"):
        loss.backward()


@claim("compiled.saved-detached-alias-changed-later", docs="torch.Tensor.detach", cases=BACKENDS)
def saved_detached_alias_changed_later(torch: Torch, backend: str | None) -> None:
    """Changing a tensor whose detached alias the region saved makes the backward pass raise."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)
    scale = torch.tensor([3.0, 4.0])

    @compiled(torch, backend)
    def region(x: Any, scale: Any) -> Any:
        return (x * scale.detach()).sum()

    loss = region(x, scale)
    scale.add_(1)
    with raises(RuntimeError, like="in-?place"):
        loss.backward()


@claim("compiled.unsaved-input-changed-later", docs="notes/autograd", cases=BACKENDS)
def unsaved_input_changed_later(torch: Torch, backend: str | None) -> None:
    """An input that no operation saved can be changed before the backward pass."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)
    offset = torch.tensor([3.0, 4.0])

    @compiled(torch, backend)
    def region(x: Any, offset: Any) -> Any:
        return (x * (offset + 1)).sum()

    loss = region(x, offset)
    offset.zero_()
    loss.backward()
    expect(x.grad, [4.0, 5.0])


@claim("compiled.region-changes-a-saved-tensor", docs="notes/autograd", cases=BACKENDS)
def region_changes_a_saved_tensor(torch: Torch, backend: str | None) -> None:
    """If the region changes a tensor that was saved before it, the backward pass raises."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)
    scale = torch.tensor([3.0, 4.0])
    loss = (x * scale).sum()

    @compiled(torch, backend)
    def region(scale: Any) -> Any:
        scale.add_(1)

    region(scale)
    with raises(RuntimeError, like="in-?place"):
        loss.backward()


@claim("compiled.region-steps-a-saved-parameter", docs="notes/autograd", cases=BACKENDS)
def region_steps_a_saved_parameter(torch: Torch, backend: str | None) -> None:
    """If the region updates a saved parameter under no_grad, the backward pass raises."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)
    w = torch.tensor([3.0, 4.0], requires_grad=True)
    loss = (x * w).sum()

    @compiled(torch, backend)
    def region(w: Any) -> Any:
        with torch.no_grad():
            w.sub_(1)

    region(w)
    with raises(RuntimeError, like="in-?place"):
        loss.backward()


@claim("compiled.region-changes-saved-aliases", docs="notes/autograd", cases=WITH_INDUCTOR)
def region_changes_saved_aliases(torch: Torch, backend: str | None) -> None:
    """If the region changes a saved tensor and its detached alias, the backward pass raises."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)
    scale = torch.tensor([3.0, 4.0])
    loss = (x * scale).sum()

    @compiled(torch, backend)
    def region(alias: Any, original: Any) -> Any:
        alias.mul_(2)
        original.sub_(1)

    region(scale.detach(), scale)
    with raises(RuntimeError, like="in-?place"):
        loss.backward()


@claim("compiled.region-changes-saved-views", docs="notes/autograd", cases=BACKENDS)
def region_changes_saved_views(torch: Torch, backend: str | None) -> None:
    """If the region changes two overlapping views of a saved tensor, the backward pass raises."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)
    scale = torch.tensor([3.0, 4.0])
    loss = (x * scale).sum()

    @compiled(torch, backend)
    def region(head: Any, whole: Any) -> Any:
        head.mul_(2)
        whole.sub_(1)

    region(scale[:1], scale[:])
    with raises(RuntimeError, like="in-?place"):
        loss.backward()


@claim("compiled.change-through-data-is-not-checked", cases=BACKENDS)
def change_through_data_is_not_checked(torch: Torch, backend: str | None) -> None:
    """A change through .data does not count as a change of a saved tensor."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)
    scale = torch.tensor([3.0, 4.0])
    loss = (x * scale).sum()

    @compiled(torch, backend)
    def region(scale: Any) -> Any:
        scale.data.add_(1)

    region(scale)
    loss.backward()
    expect(x.grad, [4.0, 5.0])


@claim("compiled.input-of-exp-changed-later", docs="notes/autograd", cases=BACKENDS)
def input_of_exp_changed_later(torch: Torch, backend: str | None) -> None:
    """An input can be changed after an operation that saves only its own result."""
    x = torch.tensor([0.0, 0.0], requires_grad=True)
    y = x.clone()

    @compiled(torch, backend)
    def region(y: Any) -> Any:
        return y.exp().sum()

    loss = region(y)
    y.add_(1)
    loss.backward()
    expect(x.grad, [1.0, 1.0])
