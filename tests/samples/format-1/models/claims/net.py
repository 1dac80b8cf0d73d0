from conformance import claim, observe


@claim("model.net")
def net(torch):
    """The loss and the gradients of a small layer."""
    rows = [[((3 * i + 5 * j) % 7 - 3) / 8 for j in range(10)] for i in range(10)]
    weight = torch.tensor(rows, requires_grad=True)
    bias = torch.tensor([0.5] * 10, requires_grad=True)
    loss = ((weight * weight + bias) ** 2).sum()
    loss.backward()
    observe("loss", loss)
    observe("grad", {"weight": weight.grad, "bias": bias.grad, "frozen": None})
