"""The hooks and custom Functions that programs use, as source.

They are text because the same text runs in the worker and heads a finding's script. Each one
writes what it is given into `calls`, so that order and arguments are compared.

The first dual opens the forward-mode level, which stays open until the tangents have been read. A
missing tangent reads as zeros, since an implementation may give either.
"""

import re

from conformance.fuzz.language.program import Program

PRELUDE = """\
calls = []
levels = []

def plain(tensor):
    return None if tensor is None else tensor.tolist()

def tangent(tensor):
    if levels:
        found = torch.autograd.forward_ad.unpack_dual(tensor)[1]
        return plain(torch.zeros_like(tensor) if found is None else found)
"""

_SOURCE = """\
def dual(primal, direction):
    if not levels:
        levels.append(torch.autograd.forward_ad.enter_dual_level())
    return torch.autograd.forward_ad.make_dual(primal, direction.detach().clone())

def watch(number):
    return lambda grad: calls.append(["hook %d" % number, plain(grad)])

def scale(number, factor):
    def hook(grad):
        calls.append(["hook %d" % number, plain(grad)])
        return None if grad is None else grad * factor
    return hook

def watch_field(number):
    return lambda leaf: calls.append(["hook %d" % number, plain(leaf.grad)])

def before_node(number, factor):
    def hook(grads):
        calls.append(["hook %d" % number, [plain(grad) for grad in grads]])
        return tuple(None if grad is None else grad * factor for grad in grads)
    return hook

def after_node(number, factor):
    def hook(results, grads):
        calls.append(["hook %d" % number, [plain(grad) for grad in grads]])
        return tuple(None if grad is None else grad * factor for grad in results)
    return hook

class Square(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        calls.append(["Square.forward", torch.is_grad_enabled()])
        ctx.save_for_backward(x)
        return x * x
    @staticmethod
    def backward(ctx, grad):
        calls.append(["Square.backward", plain(grad), torch.is_grad_enabled()])
        return grad * ctx.saved_tensors[0] * 2
    @staticmethod
    def jvp(ctx, tangent):
        return tangent * 5

class Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x, y):
        ctx.save_for_backward(x, y)
        return x * y
    @staticmethod
    def backward(ctx, grad):
        calls.append(["Product.backward", plain(grad), list(ctx.needs_input_grad)])
        x, y = ctx.saved_tensors
        return grad * y, grad * x
    @staticmethod
    def jvp(ctx, first, second):
        return first * 2 + second * 3

class SavesResult(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        result = x * 2
        ctx.save_for_backward(result)
        return result
    @staticmethod
    def backward(ctx, grad):
        return grad * ctx.saved_tensors[0]
    @staticmethod
    def jvp(ctx, tangent):
        return tangent * 2

class Blocked(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        return x.clone()
    @staticmethod
    def backward(ctx, grad):
        return None
    @staticmethod
    def jvp(ctx, tangent):
        return tangent.clone()

class Twins(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        return x * 2, x * 3
    @staticmethod
    def backward(ctx, first, second):
        calls.append(["Twins.backward", plain(first), plain(second)])
        return first * 2 + second * 3
    @staticmethod
    def jvp(ctx, tangent):
        return tangent * 2, tangent * 3

class LazyTwins(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        ctx.set_materialize_grads(False)
        return x * 2, x * 3
    @staticmethod
    def backward(ctx, first, second):
        calls.append(["LazyTwins.backward", plain(first), plain(second)])
        return None if first is None else first * 2
    @staticmethod
    def jvp(ctx, tangent):
        return tangent * 2, tangent * 3

class HalfMarked(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        first, second = x * 2, x * 3
        ctx.mark_non_differentiable(second)
        return first, second
    @staticmethod
    def backward(ctx, first, second):
        calls.append(["HalfMarked.backward", plain(first), plain(second)])
        return first * 2
    @staticmethod
    def jvp(ctx, tangent):
        return tangent * 2, None

class Identity(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        return x
    @staticmethod
    def backward(ctx, grad):
        return grad * 2
    @staticmethod
    def jvp(ctx, tangent):
        return tangent.view_as(tangent)

class Dirty(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        ctx.mark_dirty(x)
        return x.mul_(2)
    @staticmethod
    def backward(ctx, grad):
        return grad * 2
    @staticmethod
    def jvp(ctx, tangent):
        return tangent.mul_(2)
"""

_BY_NAME = {re.split(r"[ (]", block)[1]: block.strip() + "\n" for block in _SOURCE.split("\n\n")}


def definitions_for(program: Program) -> list[str]:
    """The source of each hook and Function that this program uses."""
    names = dict.fromkeys(instruction.form.definition for instruction in program)
    return [_BY_NAME[name] for name in names if name]
