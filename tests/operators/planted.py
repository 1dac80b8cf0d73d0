"""An adapter: real PyTorch, with one fault planted in each of many operators."""

import itertools

import torch
from torch.autograd import forward_ad

F = torch.nn.functional


def __getattr__(name):
    return getattr(torch, name)


def unary(value, slope, tangent_slope=None, save=None):
    """A function of one tensor, right in every way unless one of the arguments is not."""

    class Planted(torch.autograd.Function):
        generate_vmap_rule = True

        @staticmethod
        def forward(x):
            return value(x)

        @staticmethod
        def setup_context(ctx, inputs, output):
            ctx.save_for_forward(*inputs)
            (save or ctx.save_for_backward.__func__)(ctx, *inputs)

        @staticmethod
        def backward(ctx, grad):
            return grad * slope(ctx.unguarded if save else ctx.saved_tensors[0]).conj()

        @staticmethod
        def jvp(ctx, tangent):
            return tangent * (tangent_slope or slope)(ctx.saved_tensors[0])

    return Planted.apply


def scaled_gradient(function, factor):
    """The same values. `factor` gets the arguments, and is what the derivative is multiplied by."""

    def planted(*arguments, **options):
        y = function(*arguments, **options)
        return y.detach() + (y - y.detach()) * factor(*arguments, **options)

    return planted


def depth():
    return torch._C._functorch.get_dynamic_layer_stack_depth()


def erf_slope(x):
    return 2 / torch.pi**0.5 * (-x * x).exp()


def keep_unguarded(ctx, x):
    ctx.unguarded = x


def recording_anyway(x):
    with torch.enable_grad():
        return x.log10()


def recording_in_inference_mode(x):
    if not torch.is_inference_mode_enabled():
        return x.log2()
    with torch.inference_mode(False):
        return x.log2()


def with_a_counter(x, p, training, calls=itertools.count(), dropout=F.dropout1d, **options):  # noqa: B008
    """Its random numbers depend on something that checkpoint does not restore."""
    torch.rand(next(calls) % 3)
    return dropout(x, p, training, **options)


def overwriting_unnoticed(x):
    y = x.flipud()
    if forward_ad.unpack_dual(x)[1] is None and not depth():
        x.data.add_(1.0)
    return y


def swallowing_nan(x):
    y = x.rad2deg()
    if y.requires_grad:
        y.register_hook(lambda grad: grad.nan_to_num())
    return y


def wrong_in_place(x):
    return x.copy_(scaled_gradient(torch.erfc, lambda _: 2.0)(x.clone()))


def with_incoming(function, change):
    """`change` gets the gradient that comes in, as it is laid out."""

    def planted(x):
        y = function(x)
        if y.requires_grad:
            y.register_hook(lambda grad: None if grad is None else change(grad))
        return y

    return planted


def off_in(dtype, function, factor):
    return scaled_gradient(function, lambda x: factor if x.dtype == dtype else 1.0)


def without_the_tail(grad):
    """Past a parallel grain, the last element is lost."""
    if grad.numel() <= 32768:
        return grad
    return torch.cat([grad.reshape(-1)[:-1], grad.new_zeros(1)]).reshape(grad.shape)


def asinh_slope(x):
    return (1 + x * x).rsqrt()


def squaring(x):
    """Its derivative is 1 / x, as long as the square fits."""
    return x / x.abs().square()


erf = unary(torch.erf, erf_slope)  # The control.
tanh = scaled_gradient(torch.tanh, lambda x: 1.0001)
atan = scaled_gradient(torch.atan, lambda x: 1.0 + (x.abs() > 10))
sinh = unary(torch.sinh, lambda x: x.cosh() * (1.0 if torch.is_grad_enabled() else 0.5), torch.cosh)
cosh = scaled_gradient(torch.cosh, lambda x: 1.1 if x.dtype == torch.float32 else 1.0)
addmm = scaled_gradient(torch.addmm, lambda *_, alpha=1, beta=1: 1 / alpha if alpha else 1.0)
expm1 = lambda x: x.detach().expm1()  # noqa: E731
exp = unary(torch.exp, lambda x: x.exp().conj(), torch.exp)
relu = unary(torch.relu, lambda x: (x >= 0).to(x.dtype))
abs = unary(torch.abs, lambda x: x.sgn().conj() + 2 * (x == 0))
sqrt = unary(torch.sqrt, lambda x: torch.where(x == 0, 0.0, 0.5 / x.sqrt()))
sin = unary(torch.sin, lambda x: x.detach().cos(), torch.cos)
cos = unary(torch.cos, lambda x: -x.detach().sin() - x.detach().cos() * (x - x.detach()))
tan = unary(torch.tan, lambda x: 1 / x.cos() ** 2, lambda x: 1 / x.cos())
asin = unary(torch.asin, lambda x: (1 - x * x).rsqrt(), lambda x: (1 - x * x).rsqrt().detach())
acos = scaled_gradient(torch.acos, lambda x: 2.0 if depth() == 1 else 1.0)
atanh = scaled_gradient(torch.atanh, lambda x: 2.0 if depth() == 2 else 1.0)
square = unary(torch.square, lambda x: 2 * x, save=keep_unguarded)
sigmoid = scaled_gradient(torch.sigmoid, lambda x: 1.5 if x.storage_offset() else 1.0)
erfinv = with_incoming(torch.erfinv, lambda grad: grad * (1.5 if 0 in grad.stride() else 1.0))
deg2rad = with_incoming(torch.deg2rad, lambda grad: grad.neg_().neg() if grad.is_leaf else grad)
sinc = off_in(torch.float16, torch.sinc, 1.03)
rsqrt = off_in(torch.bfloat16, torch.rsqrt, 1.2)
log1p = off_in(torch.complex64, torch.log1p, 1.001)
hypot = scaled_gradient(torch.hypot, lambda x, y: 1.0 if x.dtype == y.dtype else 1.01)
torch.special.log1p = unary(torch.log1p, lambda x: 2 * squaring(2 + 2 * x))
i0 = unary(torch.i0, lambda x: torch.special.i1(x) + 0 * x.sum())
frac = unary(torch.frac, torch.ones_like, lambda x: (x.frac() != 0).to(x.dtype))
torch.special.expit = scaled_gradient(torch.sigmoid, lambda x: 1.0 * (x > -15))
F.logsigmoid = unary(F.logsigmoid, lambda x: (-x).exp() / (1 + (-x).exp()))
mean = scaled_gradient(torch.mean, lambda x, dim=0, keepdim=False, **_: 1 + (dim == -1 and keepdim))
maximum = scaled_gradient(torch.maximum, lambda x, y: 1 + (y.shape[-1:] == (1,) and x.dim() > 2))
neg = with_incoming(torch.neg, without_the_tail)
asinh = unary(torch.asinh, asinh_slope, lambda x: asinh_slope(x) * (1 + (x.dim() == 4)))
torch.special.expm1 = unary(torch.expm1, lambda x: (x.detach() if x.numel() > 999 else x).exp())
flipud = overwriting_unnoticed
rad2deg = swallowing_nan
log10 = recording_anyway
log2 = recording_in_inference_mode
torch.Tensor.erfc_ = wrong_in_place
torch.Tensor.exp2 = scaled_gradient(torch.exp2, lambda x: 0.5)
F.dropout1d = with_a_counter
torch.linalg.det = scaled_gradient(torch.linalg.det, lambda a: 2.0)
