"""Gradients of sparse tensors, and sparse gradients of dense ones."""

from __future__ import annotations

from typing import Any

from conformance import Torch, claim, expect, raises

PRODUCTS = ["torch.sparse.mm", "torch.sparse.addmm"]


def triangle(torch: Torch, layout: str = "coo") -> Any:
    dense = torch.tensor([[1.0, 0.0], [2.0, 3.0]])
    return (dense.to_sparse_csr() if layout == "csr" else dense.to_sparse()).requires_grad_()


@claim(
    "sparse.times-dense",
    docs=PRODUCTS,
    cases={
        f"{name}/{layout}": {"name": name, "layout": layout}
        for name in ("mm", "addmm")
        for layout in ("coo", "csr")
    },
)
def sparse_factor_gets_a_sparse_gradient(torch: Torch, name: str, layout: str) -> None:
    """Both factors get a gradient, and the sparse one in its own layout and pattern."""
    left, right = triangle(torch, layout), torch.tensor([[5.0], [7.0]], requires_grad=True)
    product = getattr(torch.sparse, name)(*[torch.zeros(2, 1)] * (name == "addmm"), left, right)
    product.backward(torch.tensor([[1.0], [10.0]]))
    expect([product, right.grad], [[[5.0], [31.0]], [[21.0], [30.0]]])
    expect(
        [left.grad.layout == left.layout, left.grad.to_dense()], [True, [[5.0, 0.0], [50.0, 70.0]]]
    )


@claim("sparse.mm-of-two", docs=PRODUCTS)
def product_of_two_coo_matrices_is_differentiable(torch: Torch) -> None:
    """sparse.mm differentiates a product of two COO matrices, and not one of two CSR matrices."""
    left, right = triangle(torch), triangle(torch)
    torch.sparse.mm(left, right).to_dense().sum().backward()
    expect(
        [left.grad.to_dense(), right.grad.to_dense()],
        [[[1.0, 0.0], [1.0, 5.0]], [[3.0, 0.0], [3.0, 3.0]]],
    )
    product = torch.sparse.mm(triangle(torch, "csr"), triangle(torch, "csr")).to_dense()
    with raises(RuntimeError, like="layouts"):
        product.sum().backward()


@claim("sparse.addmm-of-two", docs=PRODUCTS)
def addmm_of_two_sparse_matrices_has_no_backward(torch: Torch) -> None:
    """sparse.addmm refuses two COO factors, and multiplies two CSR factors without a backward."""
    result = torch.sparse.addmm(*(triangle(torch, "csr") for _ in range(3))).to_dense()
    expect(result, [[2.0, 0.0], [10.0, 12.0]])
    with raises(RuntimeError, like="layouts"):
        result.sum().backward()
    coo = triangle(torch).detach()
    for summand in (coo, coo.to_dense()):
        with raises(RuntimeError, like="strided"):
            torch.sparse.addmm(summand, coo, coo)


@claim("sparse.strided-factor", docs="torch.mm")
def mm_differentiates_its_dense_factor(torch: Torch) -> None:
    """torch.mm takes a sparse factor, and differentiates the dense one."""
    right = torch.tensor([[5.0], [7.0]], requires_grad=True)
    torch.mm(triangle(torch).detach(), right).backward(torch.tensor([[1.0], [10.0]]))
    expect(right.grad, [[21.0], [30.0]])


@claim("sparse.to-dense", docs="torch.Tensor.to_dense")
def to_dense_masks_its_gradient(torch: Torch) -> None:
    """to_dense() keeps the gradient of the stored elements only, unless masked_grad is false."""
    for options, corner in (({}, 0.0), ({"masked_grad": True}, 0.0), ({"masked_grad": False}, 7.0)):
        x = triangle(torch)
        x.to_dense(**options).backward(torch.tensor([[5.0, 7.0], [11.0, 13.0]]))
        expect(x.grad.to_dense(), [[5.0, corner], [11.0, 13.0]])


@claim("sparse.sum", docs="torch.sparse.sum")
def sum_reaches_stored_elements_only(torch: Torch) -> None:
    """sparse.sum gives a coalesced gradient, at the stored elements only."""
    x = triangle(torch)
    rows = torch.sparse.sum(x, 1).to_dense()
    (by_row,) = torch.autograd.grad(rows, x, torch.tensor([5.0, 7.0]))
    (whole,) = torch.autograd.grad(torch.sparse.sum(x) * 3, x)
    expect(
        [by_row.to_dense(), whole.to_dense()], [[[5.0, 0.0], [7.0, 7.0]], [[3.0, 0.0], [3.0, 3.0]]]
    )
    expect([by_row.is_coalesced(), whole.is_coalesced()], [True, True])


@claim("sparse.gather", docs="torch.gather")
def gather_gives_a_sparse_gradient_on_request(torch: Torch) -> None:
    """With sparse_grad, gather() gives the same gradient as a sparse tensor."""
    for sparse in (True, False):
        x = torch.ones(3, requires_grad=True)
        torch.gather(x, 0, torch.tensor([2, 0, 2]), sparse_grad=sparse).backward(
            torch.tensor([5.0, 7.0, 11.0])
        )
        dense = x.grad.to_dense() if x.grad.is_sparse else x.grad
        expect([x.grad.is_sparse, dense], [sparse, [7.0, 0.0, 16.0]])


@claim("sparse.gradcheck", docs="torch.sparse.as_sparse_gradcheck")
def wrapped_gradcheck_takes_sparse_tensors(torch: Torch) -> None:
    """The wrapped gradcheck judges a function from and to sparse tensors, right or wrong."""
    check = torch.sparse.as_sparse_gradcheck(torch.autograd.gradcheck)
    x = torch.tensor([2.0], dtype=torch.float64).to_sparse().requires_grad_()
    options = {"masked": True, "raise_exception": False, "check_undefined_grad": False}
    expect(check(lambda s: s * 3, [x], **options), True)
    expect(check(lambda s: s * 3 + s.detach(), [x], **options), False)


@claim("sparse.sum-accumulated", docs="torch.sparse.sum")
def the_stored_gradient_is_not_marked_coalesced(torch: Torch) -> None:
    """After backward() through sparse.sum over a dimension, .grad is not marked coalesced."""
    x = triangle(torch)
    torch.sparse.sum(x, 1).to_dense().sum().backward()
    expect(x.grad.is_coalesced(), False)
    expect(x.grad.coalesce().values(), [1.0, 1.0, 1.0])


@claim("sparse.addmm-dimensions", docs="torch.sparse.addmm")
def addmm_needs_two_sparse_dimensions(torch: Torch) -> None:
    """sparse.addmm refuses a COO matrix of which only one dimension is sparse."""
    ones = torch.ones(2, 2)
    expect(torch.sparse.addmm(ones, ones.to_sparse(2), ones), [[3.0, 3.0], [3.0, 3.0]])
    hybrid = ones.to_sparse(1)
    with raises(RuntimeError):
        torch.sparse.addmm(ones, hybrid, ones)
