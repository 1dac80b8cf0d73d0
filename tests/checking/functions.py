"""Custom Functions from two formulas each."""

import torch


def function(forward, backward, name="Custom", decorate=lambda each: each, **more):
    """`backward` takes the incoming gradient and then the inputs."""

    def saving(ctx, *inputs):
        ctx.save_for_backward(*inputs)
        return forward(*inputs)

    def pulling(ctx, grad):
        return backward(grad, *ctx.saved_tensors)

    methods = {"forward": saving, "backward": decorate(pulling), **more}
    return type(name, (torch.autograd.Function,), {k: staticmethod(f) for k, f in methods.items()})


def numbers(*shape, dtype=torch.float32, seed=0):
    generator = torch.Generator().manual_seed(seed)
    return torch.randn(*shape, dtype=dtype, generator=generator).requires_grad_()


def only_float32(x):
    assert x.dtype == torch.float32
    return x


Square = function(lambda x: x * x, lambda g, x: 2 * x * g, "Square")
