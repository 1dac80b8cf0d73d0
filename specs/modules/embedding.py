"""The options of embeddings that change the gradient of their table."""

from __future__ import annotations

from typing import Any

from conformance import Torch, claim, expect, raises

DOCS = [
    "torch.nn.Embedding",
    "torch.nn.EmbeddingBag",
    "torch.nn.functional.embedding",
    "torch.nn.functional.embedding_bag",
]
PLAIN = {name: {"name": name} for name in ("Embedding", "Embedding.from_pretrained", "embedding")}
BAGS = {
    name: {"name": name}
    for name in ("EmbeddingBag", "EmbeddingBag.from_pretrained", "embedding_bag")
}
LAYERS = {name: {"name": name} for name in ("Embedding", "EmbeddingBag")}


def looked_up(torch: Torch, name: str, words: list[int], **options: Any) -> tuple[Any, Any]:
    """A table of the rows 1, 2, 4 and 8, and the sum of what one sentence takes from it."""
    table, index = torch.tensor([[1.0], [2.0], [4.0], [8.0]]), torch.tensor([words])
    if "bag" in name.lower():
        options.setdefault("mode", "sum")
    if name.islower():
        return table, getattr(torch.nn.functional, name)(
            index, table.requires_grad_(), **options
        ).sum()
    kind = getattr(torch.nn, name.split(".")[0])
    if name.endswith("from_pretrained"):
        layer = kind.from_pretrained(table, freeze=False, **options)
    else:
        layer = kind(4, 1, _weight=table, **options)
    return layer.weight, layer(index).sum()


def dense(gradient: Any) -> Any:
    """Early releases have to_dense() for sparse tensors alone."""
    return gradient.to_dense() if gradient.is_sparse else gradient


@claim("embedding.padding", docs=DOCS, cases={**PLAIN, **BAGS})
def padding_row_gets_no_gradient(torch: Torch, name: str) -> None:
    """The row at padding_idx gets no gradient, be it the first or counted from the end."""
    for padding, gradient in ((0, [0.0, 1.0, 0.0, 3.0]), (-1, [2.0, 1.0, 0.0, 0.0])):
        for sparse in (False, True):
            table, total = looked_up(
                torch, name, [0, 3, 1, 3, 0, 3], padding_idx=padding, sparse=sparse
            )
            total.backward()
            expect(dense(table.grad).flatten(), gradient)


@claim("embedding.padding-decays", docs=DOCS)
def weight_decay_moves_the_padding_row(torch: Torch) -> None:
    """Weight decay shrinks a padding row that is not zero, although its gradient is zero."""
    for name in ("Embedding", "embedding_bag"):
        table, total = looked_up(torch, name, [1, 3], padding_idx=3)
        total.backward()
        torch.optim.SGD([table], lr=0.5, weight_decay=0.5).step()
        expect([table.grad[3], table[3]], [[0.0], [6.0]])


@claim("embedding.padding-value", docs=DOCS, cases=LAYERS)
def padding_row_starts_at_zero(torch: Torch, name: str) -> None:
    """A new layer's padding row is zero and can be set; a lookup returns it, and a bag omits it."""
    layer = getattr(torch.nn, name)(3, 2, padding_idx=1)
    expect([bool(row.any()) for row in layer.weight], [True, False, True])
    with torch.no_grad():
        layer.weight[1] = 5.0
    expect(layer(torch.tensor([[1]])).flatten(), [0.0, 0.0] if "Bag" in name else [5.0, 5.0])


@claim("embedding.padding-in-a-bag", docs=DOCS, cases=BAGS)
def bag_leaves_the_padding_out(torch: Torch, name: str) -> None:
    """The padding counts in neither the sum, the mean nor the maximum of a bag."""
    for mode, value, gradient in (
        ("sum", 5.0, [1.0, 0.0, 1.0, 0.0]),
        ("mean", 2.5, [0.5, 0.0, 0.5, 0.0]),
        ("max", 4.0, [0.0, 0.0, 1.0, 0.0]),
    ):
        table, total = looked_up(torch, name, [0, 3, 2], padding_idx=3, mode=mode)
        total.backward()
        expect([total, table.grad.flatten()], [value, gradient])


@claim("embedding.frequency", docs=DOCS, cases={**PLAIN, **BAGS})
def gradient_is_divided_by_frequency(torch: Torch, name: str) -> None:
    """With scale_grad_by_freq, a row's gradient is divided by how often the batch has the word."""
    table, total = looked_up(torch, name, [1, 1, 2, 2, 2, 2, 3], scale_grad_by_freq=True)
    (total * 4).backward()
    expect(table.grad.flatten(), [0.0, 4.0, 4.0, 4.0])


@claim("embedding.defaults", docs=DOCS, cases={**PLAIN, **BAGS})
def gradient_is_dense_unless_told(torch: Torch, name: str) -> None:
    """A row's gradient adds up over its uses, and it is sparse only on request."""
    for options in ({}, {"sparse": True}):
        table, total = looked_up(torch, name, [1, 3, 1, 1], **options)
        total.backward()
        expect(table.grad.is_sparse, bool(options))
        expect(dense(table.grad).flatten(), [0.0, 3.0, 0.0, 1.0])


@claim("embedding.max-refusals", docs=DOCS)
def maximum_takes_neither_option(torch: Torch) -> None:
    """A bag that takes the maximum refuses both scaling by frequency and a sparse gradient."""
    for name in ("EmbeddingBag", "embedding_bag"):
        expect(looked_up(torch, name, [1, 2], mode="max")[1], 4.0)
        for option in ("scale_grad_by_freq", "sparse"):
            with raises(ValueError, like="max mode"):
                looked_up(torch, name, [1, 2], mode="max", **{option: True})


@claim("embedding.freeze", docs=DOCS, cases=LAYERS)
def pretrained_table_is_frozen(torch: Torch, name: str) -> None:
    """A pretrained table does not require grad unless freeze is false."""
    make = getattr(torch.nn, name).from_pretrained
    for options, tracked in (({}, False), ({"freeze": True}, False), ({"freeze": False}, True)):
        layer = make(torch.ones(2, 1), **options)
        expect(
            [layer.weight.requires_grad, layer(torch.tensor([[1]])).requires_grad], [tracked] * 2
        )


@claim("embedding.max-norm", docs=DOCS)
def max_norm_changes_the_table_in_place(torch: Torch) -> None:
    """max_norm shrinks the table in place, so an earlier use of it must take a clone."""
    layer = torch.nn.Embedding.from_pretrained(
        torch.tensor([[3.0], [8.0]]), freeze=False, max_norm=2.0
    )
    direct, cloned = layer.weight.pow(2).sum(), layer.weight.clone().pow(2).sum()
    layer(torch.tensor([1]))
    cloned.backward()
    expect([layer.weight, layer.weight.grad], [[[3.0], [2.0]], [[6.0], [16.0]]])
    with raises(RuntimeError, like="inplace"):
        direct.backward()


@claim("embedding.sparse-optimizers", docs=DOCS)
def three_optimizers_take_sparse_gradients(torch: Torch) -> None:
    """SGD, SparseAdam and Adagrad take a sparse gradient, which Adam and RMSprop refuse."""
    for name in ("SGD", "SparseAdam", "Adagrad"):
        table, total = looked_up(torch, "Embedding", [2, 0], sparse=True)
        total.backward()
        getattr(torch.optim, name)([table], lr=0.5).step()
        expect(table.flatten(), [0.5, 2.0, 3.5, 8.0])
    for name in ("Adam", "RMSprop"):
        with raises(RuntimeError, like="sparse"):
            getattr(torch.optim, name)([table]).step()


@claim("embedding.sparse-single-element", docs=DOCS)
def sparse_gradient_of_one_element_is_applied(torch: Torch) -> None:
    """SGD applies a sparse gradient that stores a single number."""
    table, total = looked_up(torch, "Embedding", [2], sparse=True)
    total.backward()
    expect(table.grad.coalesce().values(), [[1.0]])
    torch.optim.SGD([table], lr=0.5).step()
    expect(table.flatten(), [1.0, 2.0, 3.5, 8.0])
