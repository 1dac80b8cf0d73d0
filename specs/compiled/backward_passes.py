"""Backward passes through a compiled region: accumulation, freeing and unused outputs."""

from __future__ import annotations

from typing import Any

from conformance import Torch, claim, compiled, expect, raises

BACKENDS: dict[str, Any] = {"eager": {"backend": None}, "aot_eager": {"backend": "aot_eager"}}
WITH_INDUCTOR = {**BACKENDS, "inductor": {"backend": "inductor"}}


@claim("compiled.gradients-accumulate", docs="torch.autograd.backward", cases=WITH_INDUCTOR)
def gradients_accumulate(torch: Torch, backend: str | None) -> None:
    """Two calls of the region add their gradients."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        return (x * x).sum()

    region(x).backward()
    region(x).backward()
    expect(x.grad, [4.0, 8.0])


@claim("compiled.same-tensor-twice", docs="torch.autograd.backward", cases=BACKENDS)
def same_tensor_twice(torch: Torch, backend: str | None) -> None:
    """A tensor that is passed as two arguments gets both gradients."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)

    @compiled(torch, backend)
    def region(a: Any, b: Any) -> Any:
        return (a * 2 + b * 3).sum()

    region(x, x).backward()
    expect(x.grad, [5.0, 5.0])


@claim("compiled.broadcast-input", docs="torch.autograd.backward", cases=BACKENDS)
def broadcast_input(torch: Torch, backend: str | None) -> None:
    """A broadcast input gets a gradient of its own shape."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)
    scale = torch.tensor([2.0], requires_grad=True)

    @compiled(torch, backend)
    def region(x: Any, scale: Any) -> Any:
        return (x * scale).sum()

    region(x, scale).backward()
    expect(scale.grad, [3.0])


@claim("compiled.vector-jacobian-product", docs="torch.autograd.backward", cases=BACKENDS)
def vector_jacobian_product(torch: Torch, backend: str | None) -> None:
    """The gradient argument weighs the elements of the output."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        return x * x

    region(x).backward(torch.tensor([1.0, 10.0]))
    expect(x.grad, [2.0, 40.0])


@claim("compiled.backward-inputs", docs="torch.autograd.backward", cases=BACKENDS)
def backward_inputs(torch: Torch, backend: str | None) -> None:
    """Only the leaves named in inputs accumulate."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)
    w = torch.tensor([3.0, 4.0], requires_grad=True)

    @compiled(torch, backend)
    def region(x: Any, w: Any) -> Any:
        return (x * w).sum()

    region(x, w).backward(inputs=[w])
    expect((x.grad, w.grad), (None, [1.0, 2.0]))


@claim("compiled.frozen-input", docs="notes/autograd", cases=BACKENDS)
def frozen_input(torch: Torch, backend: str | None) -> None:
    """An input that does not require grad gets none, also after a call in which it did."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)
    w = torch.tensor([3.0, 4.0], requires_grad=True)

    @compiled(torch, backend)
    def region(x: Any, w: Any) -> Any:
        return (x * w).sum()

    region(x, w)
    w.requires_grad_(False)
    region(x, w).backward()
    expect((x.grad, w.grad), ([3.0, 4.0], None))


@claim("compiled.unused-input", docs="torch.autograd.backward", cases=BACKENDS)
def unused_input(torch: Torch, backend: str | None) -> None:
    """An input that the region ignores gets no gradient."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)
    w = torch.tensor([3.0, 4.0], requires_grad=True)

    @compiled(torch, backend)
    def region(x: Any, w: Any) -> Any:
        return (x * 2).sum()

    region(x, w).backward()
    expect(w.grad, None)


@claim("compiled.unused-output-leaves-grad-none", docs="torch.autograd.backward", cases=BACKENDS)
def unused_output_leaves_grad_none(torch: Torch, backend: str | None) -> None:
    """A leaf that only an unused output depends on gets no gradient."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)
    w = torch.tensor([3.0, 4.0], requires_grad=True)

    @compiled(torch, backend)
    def region(x: Any, w: Any) -> Any:
        return x * 2, w * 3

    region(x, w)[0].sum().backward()
    expect((x.grad, w.grad), ([2.0, 2.0], None))


@claim("compiled.unused-output-is-not-stepped", docs="autograd", cases=BACKENDS)
def unused_output_is_not_stepped(torch: Torch, backend: str | None) -> None:
    """An optimizer leaves alone a parameter that only an unused output depends on."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)
    w = torch.tensor([3.0, 4.0], requires_grad=True)

    @compiled(torch, backend)
    def region(x: Any, w: Any) -> Any:
        return x * 2, w * 3

    region(x, w)[0].sum().backward()
    torch.optim.SGD([x, w], lr=0.5, weight_decay=1.0).step()
    expect(w, [3.0, 4.0])


@claim(
    "compiled.unused-output-with-infinite-slope",
    docs="torch.autograd.backward",
    cases=WITH_INDUCTOR,
)
def unused_output_with_infinite_slope(torch: Torch, backend: str | None) -> None:
    """An unused output adds nothing to a gradient, even where its own slope is infinite."""
    x = torch.tensor([0.0, 4.0], requires_grad=True)

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        return (x * 2).sum(), x.sqrt()

    loss, _ = region(x)
    loss.backward()
    expect(x.grad, [2.0, 2.0])


@claim("compiled.allow-unused", docs="torch.autograd.grad", cases=BACKENDS)
def allow_unused(torch: Torch, backend: str | None) -> None:
    """With allow_unused, an input that the differentiated output ignores gives None."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)
    w = torch.tensor([3.0, 4.0], requires_grad=True)

    @compiled(torch, backend)
    def region(x: Any, w: Any) -> Any:
        return x.sum(), w.sum()

    expect(torch.autograd.grad(region(x, w)[0], w, allow_unused=True), (None,))


@claim("compiled.unused-input-is-refused", docs="torch.autograd.grad", cases=BACKENDS)
def unused_input_is_refused(torch: Torch, backend: str | None) -> None:
    """Without allow_unused, an input that the differentiated output ignores is an error."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)
    w = torch.tensor([3.0, 4.0], requires_grad=True)

    @compiled(torch, backend)
    def region(x: Any, w: Any) -> Any:
        return x.sum(), w.sum()

    first, _ = region(x, w)
    with raises(RuntimeError, like="unused|not have been used"):
        torch.autograd.grad(first, w)


@claim("compiled.independent-outputs", docs="notes/autograd", cases=BACKENDS)
def independent_outputs(torch: Torch, backend: str | None) -> None:
    """Two outputs that share no operation each allow a backward pass of their own."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)
    w = torch.tensor([3.0, 4.0], requires_grad=True)

    @compiled(torch, backend)
    def region(x: Any, w: Any) -> Any:
        return (x * x).sum(), (w * w).sum()

    first, second = region(x, w)
    first.backward()
    second.backward()
    expect((x.grad, w.grad), ([2.0, 4.0], [6.0, 8.0]))


@claim("compiled.graph-is-freed", docs="torch.autograd.backward", cases=BACKENDS)
def graph_is_freed(torch: Torch, backend: str | None) -> None:
    """A second backward pass through saved tensors is an error."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        return (x * x).sum()

    loss = region(x)
    loss.backward()
    with raises(RuntimeError, like="second time|freed"):
        loss.backward()


@claim("compiled.nothing-saved-nothing-freed", docs="torch.autograd.backward", cases=BACKENDS)
def nothing_saved_nothing_freed(torch: Torch, backend: str | None) -> None:
    """Operations that save no tensor allow a second backward pass."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        return (x + x).sum()

    loss = region(x)
    loss.backward()
    loss.backward()
    expect(x.grad, [4.0, 4.0])


@claim("compiled.retain-graph", docs="torch.autograd.backward", cases=BACKENDS)
def retain_graph(torch: Torch, backend: str | None) -> None:
    """retain_graph allows a second backward pass."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        return ((x * x) * (x + 1)).sum()

    loss = region(x)
    loss.backward(retain_graph=True)
    loss.backward()
    expect(x.grad, [10.0, 32.0])


@claim("compiled.retain-graph-after-a-plain-pass", docs="torch.autograd.backward", cases=BACKENDS)
def retain_graph_after_a_plain_pass(torch: Torch, backend: str | None) -> None:
    """retain_graph works on a later call of a region that has been through a plain pass."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)
    w = torch.tensor([3.0, 4.0], requires_grad=True)

    @compiled(torch, backend)
    def region(x: Any, w: Any) -> Any:
        return ((x * w).relu() @ w).square()

    region(x, w).backward()
    x.grad = None
    region(x, w).backward(retain_graph=True)
    expect(x.grad, [738.0, 1312.0])


@claim("compiled.leaves-do-not-share-grad", docs="autograd", cases=BACKENDS)
def leaves_do_not_share_grad(torch: Torch, backend: str | None) -> None:
    """Two leaves with equal gradients do not share their memory."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)
    w = torch.tensor([3.0, 4.0], requires_grad=True)

    @compiled(torch, backend)
    def region(x: Any, w: Any) -> Any:
        return ((x + w) * 2).sum()

    region(x, w).backward()
    x.sum().backward()
    expect((x.grad, w.grad), ([3.0, 3.0], [2.0, 2.0]))


@claim("compiled.gradient-argument-is-not-written", docs="autograd", cases=BACKENDS)
def gradient_argument_is_not_written(torch: Torch, backend: str | None) -> None:
    """Accumulating a gradient does not write to the tensor that was given to backward()."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)
    weights = torch.tensor([5.0, 7.0])

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        return x + 1

    region(x).backward(weights)
    x.sum().backward()
    expect(weights, [5.0, 7.0])


@claim("compiled.grad-has-the-leafs-dtype", docs="autograd", cases=BACKENDS)
def grad_has_the_leafs_dtype(torch: Torch, backend: str | None) -> None:
    """A gradient has the dtype of its leaf after a conversion in the region."""
    x = torch.tensor([1.0, 2.0], requires_grad=True)

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        return (x.double() * 2).sum()

    region(x).backward()
    expect((x.grad, x.grad.dtype == torch.float32), ([2.0, 2.0], True))


@claim("compiled.grad-has-the-leafs-strides", docs="autograd", cases=BACKENDS)
def grad_has_the_leafs_strides(torch: Torch, backend: str | None) -> None:
    """A new grad has the strides of its dense leaf."""
    x = torch.ones(2, 3).t().requires_grad_()

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        return (x * 2).sum()

    region(x).backward()
    expect(x.grad.stride(), (1, 3))


@claim("compiled.complex-gradient", docs="notes/autograd", cases=BACKENDS)
def complex_gradient(torch: Torch, backend: str | None) -> None:
    """A complex input of a real loss gets the conjugate Wirtinger derivative."""

    @compiled(torch, backend)
    def region(z: Any) -> Any:
        return (z * z.conj()).real.sum()

    z = torch.tensor([1 + 2j], requires_grad=True)
    region(z).backward()
    expect(z.grad, [2 + 4j])


@claim("compiled.anomaly-in-result", docs="torch.autograd.detect_anomaly", cases=BACKENDS)
def anomaly_in_result(torch: Torch, backend: str | None) -> None:
    """Anomaly mode raises when the region's backward pass returns NaN."""
    x = torch.tensor([0.0], requires_grad=True)

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        return (x.sqrt() * 0).sum()

    with torch.autograd.detect_anomaly():
        loss = region(x)
        with raises(RuntimeError, like="nan"):
            loss.backward()


@claim("compiled.anomaly-inside", docs="torch.autograd.detect_anomaly", cases=BACKENDS)
def anomaly_inside(torch: Torch, backend: str | None) -> None:
    """Anomaly mode raises at a NaN inside the region, even if a later step masks it."""
    x = torch.tensor([-1.0], requires_grad=True)

    @compiled(torch, backend)
    def region(x: Any) -> Any:
        return (x.relu().sqrt() * 0).sum()

    with torch.autograd.detect_anomaly():
        loss = region(x)
        with raises(RuntimeError, like="nan"):
            loss.backward()


@claim("compiled.backward-outside-autocast", cases=BACKENDS)
def backward_outside_autocast(torch: Torch, backend: str | None) -> None:
    """A backward pass outside autocast keeps the precision of a float32 operation."""
    x = torch.ones(1, 1, requires_grad=True)

    @compiled(torch, backend)
    def region(x: Any, w: Any) -> Any:
        with torch.autocast(x.device.type, enabled=False):
            return (x @ w).sum()

    with torch.autocast(x.device.type, dtype=torch.bfloat16):
        loss = region(x, torch.full((1, 1), 257.0))  # bfloat16 rounds 257 to 256
    loss.backward()
    expect(x.grad, [[257.0]])
