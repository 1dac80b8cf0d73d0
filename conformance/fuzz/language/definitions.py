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

def checkpointed(x, y, reentrant):
    def region(x, y):
        calls.append(["region", torch.is_grad_enabled()])
        return x * y * x
    return torch.utils.checkpoint.checkpoint(region, x, y, use_reentrant=reentrant)

def packed(x, y, factor):
    hooks = torch.autograd.graph.saved_tensors_hooks
    with hooks(lambda saved: saved.detach().clone(), lambda kept: kept * factor):
        return x * y

def batch_of_one(x, y):
    return torch.func.vmap(lambda x, y: x * y)(x.unsqueeze(0), y.unsqueeze(0))[0].clone()

def batched_function(x):
    class Batched(torch.autograd.Function):
        generate_vmap_rule = True
        @staticmethod
        def forward(x):
            return x * x
        @staticmethod
        def setup_context(ctx, inputs, output):
            ctx.save_for_backward(*inputs)
        @staticmethod
        def backward(ctx, grad):
            return grad * ctx.saved_tensors[0] * 3
    return torch.func.vmap(Batched.apply)(torch.stack([x, x * 2])).sum(0)

def beside_no_grad(x, y):
    from concurrent.futures import ThreadPoolExecutor
    with ThreadPoolExecutor(1) as other:
        other.submit(torch.set_grad_enabled, False).result()
        result = x * y
        calls.append(["other thread", other.submit(torch.is_grad_enabled).result()])
    return result

def backward_in_thread(root):
    from concurrent.futures import ThreadPoolExecutor
    with ThreadPoolExecutor(1) as other:
        other.submit(root.backward).result()

def overlapping_passes(first, second):
    from concurrent.futures import ThreadPoolExecutor
    with ThreadPoolExecutor(1) as other:
        first.register_hook(lambda _: other.submit(second.backward, retain_graph=True).result())
        first.backward(retain_graph=True)

def backward_in_anomaly_mode(root):
    with torch.autograd.detect_anomaly(check_nan=False):
        root.backward(retain_graph=True)
"""

_BY_NAME = {re.split(r"[ (]", block)[1]: block.strip() + "\n" for block in _SOURCE.split("\n\n")}


def definitions_for(program: Program) -> list[str]:
    """The source of each hook and Function that this program uses."""
    names = dict.fromkeys(instruction.form.definition for instruction in program)
    return [_BY_NAME[name] for name in names if name]
