"""Claims as a user of the first release wrote them."""

from conformance import Torch, claim, expect, raises, warns


@claim("sample.values", docs="guide", cases={"finite": {"x": 2.0}, "nan": {"x": float("nan")}})
def doubling(torch: Torch, x: float) -> None:
    """Doubling gives twice as much."""
    expect(torch.double(x), 2 * x)


@claim("sample.law", cases={"pinned": {"x": 0.0}}, given={"x": "number"})
def law(torch: Torch, x: float) -> None:
    """Negating is subtracting from zero."""
    expect(torch.negate(x), 0 - x)


@claim("sample.faulty", docs="guide")
def halving(torch: Torch) -> None:
    """Half of three is one and a half."""
    expect(torch.halve(3), 1.5)


@claim("sample.refusal")
def refusal(torch: Torch) -> None:
    """Doubling None raises, and doubling a number is silent."""
    with raises(TypeError, like="NoneType"):
        torch.double(None)
    with warns(None):
        expect({"pair": torch.double(1j), "set": {1}}, {"pair": 2j, "set": {1}})


@claim("sample.missing")
def missing(torch: Torch) -> None:
    """Tripling gives three times as much."""
    expect(torch.triple(1), 3)


@claim("sample.gpu", needs="cuda")
def gpu(torch: Torch) -> None:
    """Doubling works on a GPU."""
    expect(torch.double(1), 2)


@claim("sample.table", docs="guide", cases={"two": {"x": 2}})
def table(torch: Torch, x: int) -> None:
    """Twice two is four."""
    expect(torch.double(x), 4)
