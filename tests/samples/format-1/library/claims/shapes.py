from conformance import claim, expect


@claim("shapes.root", docs="shapes.root", cases={"four": {"at": 4.0, "slope": 0.25}, "zero": {"at": 0.0, "slope": float("inf")}})
def root(torch, at, slope):
    """The slope of a root is one over twice the root."""
    x = torch.tensor(at, requires_grad=True)
    x.sqrt().backward()
    expect(x.grad, slope)


@claim("shapes.square", docs="shapes.square")
def square(torch):
    """The slope of a square is twice the input."""
    x = torch.tensor(3.0, requires_grad=True)
    (x * x).backward()
    expect(x.grad, 6.0)
