from conformance import claim, expect


@claim("cubes.gradient")
def gradient(torch):
    """The gradient of a cube is three times the square."""
    x = torch.tensor([2.0], requires_grad=True)
    (x**3).sum().backward()
    expect(x.grad, [12.0])


@claim("cubes.root-at-zero", cases={"plain": {"scale": 1.0}, "doubled": {"scale": 2.0}})
def root_at_zero(torch, scale):
    """The cube root of a cube has the slope of a line at zero."""
    x = torch.tensor([0.0], requires_grad=True)
    (scale * (x**3) ** (1 / 3)).sum().backward()
    expect(x.grad, [scale])


@claim("cubes.rounded")
def rounded(torch):
    """Rounding passes the gradient on."""
    x = torch.tensor([0.3], requires_grad=True)
    x.round().sum().backward()
    expect(x.grad, [1.0])
