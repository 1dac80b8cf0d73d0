"""Whether a new or converted tensor requires grad, and whether it keeps a history."""

from __future__ import annotations

from typing import Any

from conformance import Torch, claim, expect, raises

# The arguments of each factory. One that ends in _like, or starts with new_, also gets a tensor.
ARGUMENTS: dict[str, list[Any]] = {
    **{name: [2] for name in ("arange", "empty", "eye", "ones", "zeros")},
    **{name: [2] for name in ("rand", "randn", "randperm")},
    **{f"{name}_window": [2] for name in ["bartlett", "blackman", "hamming", "hann", "kaiser"]},
    **{f"{name}_like": [] for name in ["empty", "ones", "rand", "randn", "zeros"]},
    **{f"new_{name}": [(2,)] for name in ["empty", "ones", "zeros"]},
    **{name: [0, 1, 2] for name in ("linspace", "logspace")},
    **{name: [(2,), (1,)] for name in ("empty_strided", "new_empty_strided")},
    **{name: [(2,), 3.0] for name in ("full", "new_full")},
    **{name: [[2.0, 3.0]] for name in ("tensor", "new_tensor")},
    **{name: [3] for name in ("full_like", "randint_like")},
    "empty_permuted": [(2,), (0,)],
    "fft.fftfreq": [2],
    "fft.rfftfreq": [2],
    "frombuffer": [],
    "normal": [0.0, 1.0, (2,)],
    "randint": [3, (2,)],
    "range": [0, 1],
}
SPARSE = ("coo", "csr", "csc", "bsr", "bsc", "compressed")


@claim(
    "factories.requires-grad",
    docs="torch.zeros",
    cases={name: {"name": name} for name in sorted(ARGUMENTS)},
)
def factory_tracks_only_on_request(torch: Torch, name: str) -> None:
    """A factory makes a leaf that requires grad only if asked, whatever its model tensor does."""
    model = torch.ones(2, requires_grad=True)
    owner = model if name.startswith("new_") else torch.fft if "fft" in name else torch
    make = getattr(owner, name.rpartition(".")[2])
    args = (
        [model] * name.endswith("_like") + [bytearray(8)] * (name == "frombuffer") + ARGUMENTS[name]
    )
    expect(make(*args, dtype=torch.float32).requires_grad, False)
    expect(make(*args, dtype=torch.float32, requires_grad=False).requires_grad, False)
    x = make(*args, dtype=torch.float32, requires_grad=True)
    (x * 3).sum().backward()
    expect([x.is_leaf, x.grad.flatten()[0], model.grad], [True, 3.0, None])


def sparse_of(torch: Torch, layout: str, values: Any, **options: Any) -> Any:
    """A matrix of one element, in any sparse layout."""
    if layout == "coo":
        return torch.sparse_coo_tensor([[0], [0]], values, **options)
    if layout == "compressed":
        options["layout"] = torch.sparse_csr
    blocks = values.reshape(1, 1, 1) if layout.startswith("b") else values
    return getattr(torch, f"sparse_{layout}_tensor")([0, 1], [0], blocks, **options)


@claim(
    "factories.sparse",
    docs="torch.sparse_coo_tensor",
    cases={layout: {"layout": layout} for layout in SPARSE},
)
def sparse_factory_tracks_on_request(torch: Torch, layout: str) -> None:
    """A sparse tensor of constant values requires grad only if asked."""
    expect(sparse_of(torch, layout, torch.ones(1)).requires_grad, False)
    x = sparse_of(torch, layout, torch.ones(1), requires_grad=True)
    expect([x.requires_grad, x.to_dense().requires_grad], [True, True])


@claim("factories.sparse-of-tracked-values", docs="torch.sparse_coo_tensor")
def sparse_factory_keeps_the_history_of_its_values(torch: Torch) -> None:
    """A sparse tensor of values that require grad is tracked, even with requires_grad=False."""
    for layout in SPARSE:
        values = torch.ones(1, requires_grad=True)
        expect(
            sparse_of(torch, layout, values, requires_grad=False).requires_grad, True, label=layout
        )


@claim(
    "factories.copy",
    docs=["torch.tensor", "torch.Tensor.new_tensor"],
    cases={"tensor": {"method": False}, "new_tensor": {"method": True}},
)
def copy_of_a_tensor_is_a_new_leaf(torch: Torch, method: bool) -> None:
    """tensor() and new_tensor() copy a tensor into a leaf that is cut off from its history."""
    make = torch.ones(1).new_tensor if method else torch.tensor
    x = torch.tensor([2.0, 3.0], requires_grad=True)
    y = x * 5
    plain, tracked = make(y), make(y, requires_grad=True)
    plain.add_(1)
    (tracked * tracked).sum().backward()
    expect([plain.requires_grad, tracked.is_leaf], [False, True])
    expect([y, plain, tracked.grad, x.grad], [[10.0, 15.0], [11.0, 16.0], [20.0, 30.0], None])


@claim("factories.new-tensor-dtype", docs="torch.Tensor.new_tensor")
def new_tensor_takes_the_dtype_of_its_owner(torch: Torch) -> None:
    """new_tensor() converts to the dtype of the tensor that it is called on, unlike clone()."""
    x = torch.tensor([2.5])
    expect([torch.tensor([1]).new_tensor(x), x.detach().clone()], [[2], [2.5]])


@claim("factories.sharing", docs=["torch.as_tensor", "torch.tensor"])
def as_tensor_shares_and_keeps_the_history(torch: Torch) -> None:
    """as_tensor() keeps a history even across dtypes, and like from_numpy() it avoids a copy."""
    x = torch.tensor([2.0, 3.0], requires_grad=True)
    (torch.as_tensor(x) * 5 + torch.as_tensor(x, dtype=torch.float64) * 7).sum().backward()
    expect(x.grad, [12.0, 12.0])
    torch.as_tensor(x.detach()).add_(1)
    expect(x, [3.0, 4.0])


@claim("factories.numpy", docs="torch.Tensor.numpy", needs="cpu")
def numpy_shares_an_untracked_tensor(torch: Torch) -> None:
    """numpy() and from_numpy() share memory, and numpy() refuses a tracked or conjugated tensor."""
    x = torch.tensor([2.0, 3.0])
    array = x.numpy()
    array[0] = 5.0
    torch.from_numpy(array).mul_(2)
    expect([x, array.tolist()], [[10.0, 6.0], [10.0, 6.0]])
    with raises(RuntimeError, like="requires grad"):
        x.requires_grad_().numpy()
    with raises(TypeError):
        torch.ones(1).to_sparse().numpy()
    with raises(RuntimeError, like="conjugate"):
        torch.tensor([1j]).conj().numpy()


@claim("factories.asarray", docs="torch.asarray")
def asarray_follows_its_argument(torch: Torch) -> None:
    """asarray() keeps the flag, history and memory of a tensor, unless a keyword says otherwise."""
    x = torch.tensor([2.0, 3.0], requires_grad=True)
    for options in ({}, {"requires_grad": True}, {"copy": True}, {"dtype": torch.float64}):
        y = x * 5
        result = torch.asarray(y, **options)
        expect(torch.autograd.grad(result.sum(), x), [[5.0, 5.0]])
        expect(result.data_ptr() == y.data_ptr(), not {"copy", "dtype"} & set(options))
    expect(torch.asarray(torch.ones(1)).requires_grad, False)
    expect(torch.asarray(torch.ones(1), requires_grad=True).requires_grad, True)
    expect(torch.asarray(x, copy=True, requires_grad=False).requires_grad, False)


@claim("factories.asarray-changes-its-argument", docs="torch.asarray")
def asarray_sets_the_flag_of_the_callers_tensor(torch: Torch) -> None:
    """Where asarray() makes no copy, requires_grad=False freezes the tensor that was passed in."""
    weight, other = (torch.tensor(value, requires_grad=True) for value in (2.0, 3.0))
    torch.asarray(weight, requires_grad=False)
    (weight * other).backward()
    expect([weight.requires_grad, weight.grad, other.grad], [False, None, 2.0])


@claim("factories.clone", docs="torch.clone")
def clone_passes_the_gradient_on(torch: Torch) -> None:
    """The gradient flows back through clone(), and not through detach()."""
    x = torch.tensor([2.0, 3.0], requires_grad=True)
    (torch.clone(x) * x.detach()).sum().backward()
    expect(x.grad, [2.0, 3.0])


@claim("factories.python-numbers", docs=["torch.Tensor.item", "torch.Tensor.tolist"])
def python_numbers_are_constants(torch: Torch) -> None:
    """No gradient flows through the numbers that item() and tolist() return."""
    x = torch.tensor([3.0], requires_grad=True)
    (x * x.item() * x.tolist()[0]).sum().backward()
    expect(x.grad, [9.0])


@claim("factories.to-integer", docs="torch.Tensor.to")
def integer_result_is_untracked(torch: Torch) -> None:
    """Converting to integers ends tracking, since only floats and complex numbers can have it."""
    x = torch.tensor([2.5], requires_grad=True)
    dtypes = (torch.int64, torch.int32, torch.float64, torch.complex64)
    expect([x.to(each).requires_grad for each in dtypes], [False, False, True, True])
    with raises(RuntimeError, like="floating point"):
        x.to(torch.int64).requires_grad_()


@claim("factories.as-subclass", docs="torch.Tensor.as_subclass")
def subclass_shares_memory_and_history(torch: Torch) -> None:
    """as_subclass() gives an instance of a Tensor subclass with the same memory and history."""
    x = torch.tensor([2.0, 3.0], requires_grad=True)
    convert = x.as_subclass
    kind = type("Tagged", (torch.Tensor,), {})
    tagged = convert(kind)
    (tagged * tagged).sum().backward()
    x.detach().add_(1)
    expect([type(tagged) is kind, tagged.tolist(), x.grad.tolist()], [True, [3.0, 4.0], [4.0, 6.0]])


@claim("factories.as-other-class", docs="torch.Tensor.as_subclass")
def as_subclass_needs_a_tensor_class(torch: Torch) -> None:
    """as_subclass() refuses a class that does not derive from Tensor."""
    convert = torch.ones(1).as_subclass
    with raises((TypeError, RuntimeError)):
        convert(type("Plain", (), {}))
