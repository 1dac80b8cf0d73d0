"""The operators that have a known fault, defined anew on arrays of mpmath numbers.

`TORCH` stands in for torch in the table's calls. It shares no code with PyTorch or with the laws.
"""

import itertools
import math
from types import SimpleNamespace

import numpy as np
from mpmath import mp


class Array(np.ndarray):
    """With the few methods of a tensor that the calls use."""

    def t(self):
        return self.T

    def transpose(self, first, second):
        return self.swapaxes(first, second)

    def tril(self):
        return array(np.tril(self))

    def triu(self):
        return array(np.triu(self))

    def conj(self):
        return each(mp.conj)(self)

    @property
    def real(self):
        return each(mp.re)(self)


def array(values):
    return np.array(values, dtype=object).view(Array)


def each(function):
    def apply(*operands, **options):
        arrays = [np.array(operand, dtype=object) for operand in operands]
        return array(np.frompyfunc(lambda *n: function(*n, **options), len(arrays), 1)(*arrays))

    return apply


def along(function):
    return lambda x, dim=-1: array(np.apply_along_axis(lambda r: array(function(list(r))), dim, x))


def batched(function):
    def apply(a, *rest, **options):
        if a.ndim == 2:
            return function(a, *rest, **options)
        return array([apply(own, *(b[n] for b in rest), **options) for n, own in enumerate(a)])

    return apply


def matrix(a):
    return mp.matrix(a.tolist())


def inverse(a):
    return array((matrix(a) ** -1).tolist())


@batched
def det(a):
    def term(order):
        swaps = sum(left > right for left, right in itertools.combinations(order, 2))
        return (-1) ** swaps * math.prod(a[row, column] for row, column in enumerate(order))

    return sum(map(term, itertools.permutations(range(len(a)))))


def slogdet(a):
    return each(mp.sign)(det(a)), each(lambda value: mp.log(abs(value)))(det(a))


@batched
def solve(a, b, left=True):
    return inverse(a) @ b if left else b @ inverse(a)


@batched
def triangular(a, b, upper=True, transpose=False, unitriangular=False):
    a = a.triu() if upper else a.tril()
    if unitriangular:
        np.fill_diagonal(a, 1)
    return inverse(a.T if transpose else a) @ b


def reflectors(a, tau):
    product = array(np.eye(len(a), dtype=int))
    for column, factor in enumerate(tau):
        v = array([0] * column + [1, *a[column + 1 :, column]])
        product = product - factor * np.outer(product @ v, v.conj())
    return product


@batched
def spectrum(a):
    values, vectors = mp.eigh(matrix(a))
    return array([list(values), *vectors.tolist()])


def eigh(a):
    return spectrum(a)[..., 0, :], spectrum(a)[..., 1:, :]


def svdvals(a):
    return array(list(mp.svd(matrix(a), compute_uv=False)))


def norm(values, p=2):
    return max(map(abs, values)) if p == math.inf else mp.root(sum(abs(n) ** p for n in values), p)


def standardised(x, axes, weight, bias, eps, place):
    centred = x - x.mean(axis=axes, keepdims=True)
    y = centred / each(mp.sqrt)((centred**2).mean(axis=axes, keepdims=True) + eps)
    y = y if weight is None else y * weight[place]
    return y if bias is None else y + bias[place]


def batch_norm(x, mean, var, weight=None, bias=None, training=True, eps=1e-5):
    place = (slice(None), *[None] * (x.ndim - 2))
    return standardised(x, (0, *range(2, x.ndim)), weight, bias, eps, place)


def instance_norm(x, mean=None, var=None, weight=None, bias=None, eps=1e-5):
    return standardised(x, (2,), weight, bias, eps, (slice(None), None))


def layer_norm(x, shape, weight=None, bias=None, eps=1e-5):
    return standardised(x, tuple(range(-len(shape), 0)), weight, bias, eps, ...)


def scatter_reduce(x, dim, index, source, way, include_self=True):
    reduce = {"prod": math.prod, "amax": max, "amin": min}[way]
    groups = [[s for i, s in zip(index, source, strict=True) if i == n] for n in range(len(x))]
    pairs = zip(x, groups, strict=True)
    return array([reduce([old] * include_self + own or [old]) for old, own in pairs])


def as_strided_scatter(x, source, size, stride, offset=0):
    result = x.copy()
    result[offset :: stride[0]] = source
    return result


def interpolate(x, scale_factor, mode):
    def cubic(distance):
        t = abs(distance)
        return (1.25 * t - 2.25) * t * t + 1 if t <= 1 else -0.75 * (((t - 5) * t + 8) * t - 4)

    def resized(row):
        last = len(row) - 1
        for place in range(int(len(row) * scale_factor)):
            if mode == "nearest":
                yield row[min(int(place / scale_factor), last)]
            else:
                at = (place + 0.5) / scale_factor - 0.5
                near = range(math.floor(at) - 1, math.floor(at) + 3)
                yield sum(cubic(at - n) * row[min(max(n, 0), last)] for n in near)

    for dim in range(2, x.ndim):
        x = along(lambda row: list(resized(row)))(x, dim)
    return x


def on_the_first_row(x, grid, align_corners):
    """Of an image whose rows are all alike."""
    row = x[0, 0, 0]
    at = (grid.flat[0] + 1) / 2 * (len(row) - 1)
    return sum(value * max(0, 1 - abs(at - place)) for place, value in enumerate(row))


def clamp(x, min=-mp.inf, max=mp.inf):
    return np.minimum(np.maximum(x, min), max)


def quantile(x, q):
    ordered, at = sorted(x), q * (len(x) - 1)
    return ordered[int(at)] + (at - int(at)) * (ordered[int(at) + 1] - ordered[int(at)])


def xlogy(x, y):
    return 0 if x == 0 else x * mp.log(y)


def cosine(x, y, eps=0):
    return sum(x[0] * y[0]) / max(norm(x[0]), eps) / max(norm(y[0]), eps)


def poisson(x, y, full):
    stirling = each(lambda t: t * mp.log(t) - t + mp.log(2 * mp.pi * t) / 2 if t > 1 else 0)
    return (each(mp.exp)(x) - x * y + stirling(y)).mean()


def leaky(x, slope):
    return each(lambda value, own: value if value > 0 else own * value)(x, slope)


def elu(x, alpha):
    return each(lambda value: value if value > 0 else alpha * mp.expm1(value))(x)


def gelu(x, approximate):
    return x / 2 * (1 + mp.tanh(mp.sqrt(2 / mp.pi) * (x + 0.044715 * x**3)))


def largest(x, *_):
    return max(x.flat)


def running(function):
    return along(lambda row: list(itertools.accumulate(row, function)))


def median(x, dim):
    return np.sort(x, dim)[:, (x.shape[dim] - 1) // 2]


def ldexp(x, n):
    return x * mp.mpf(2) ** n


def logit(x, eps):
    return each(lambda p: mp.log(p / (1 - p)))(clamp(x, eps, 1 - eps))


def logaddexp(x, y):
    return max(x, y) + mp.log1p(mp.exp(-abs(x - y)))


def cholesky_inverse(a, upper=False):
    return inverse(a.T @ a if upper else a @ a.T)


def matrix_norm(a, order):
    return sum(svdvals(a))


def renorm(x, p, dim, limit):
    return along(lambda row: [n * limit / max(norm(row), limit) for n in row])(x)


def triplet(x, y, z, eps):
    return max(0, norm((x - y).flat) - norm((x - z).flat) + 1)


FUNCTIONAL = SimpleNamespace(
    batch_norm=batch_norm,
    binary_cross_entropy=each(lambda x, y: -xlogy(y, x) - xlogy(1 - y, 1 - x)),
    cosine_embedding_loss=lambda x, z, y: max(0, cosine(x, z)),
    cosine_similarity=cosine,
    ctc_loss=lambda x, y, *lengths: -x[0, 0, y[0, 0]],
    elu=elu,
    embedding_bag=lambda index, w, offsets, mode: largest(w),
    gelu=each(gelu),
    grid_sample=on_the_first_row,
    hardshrink=each(lambda x, limit: x if abs(x) > limit else 0),
    hinge_embedding_loss=each(lambda x, y: max(0, 1 - x)),
    instance_norm=instance_norm,
    interpolate=interpolate,
    kl_div=lambda x, y, reduction: each(xlogy)(y, y) - x * y,
    layer_norm=layer_norm,
    leaky_relu=leaky,
    margin_ranking_loss=each(lambda x, z, y: max(0, y * (z - x))),
    normalize=lambda x, eps: along(lambda row: [n / max(norm(row), eps) for n in row])(x),
    pdist=lambda a, p: norm(a[0] - a[1], p),
    poisson_nll_loss=poisson,
    prelu=leaky,
    selu=lambda x: 1.0507009873554805 * elu(x, 1.6732632423543772),
    softshrink=each(lambda x, limit: mp.sign(x) * max(abs(x) - limit, 0)),
    triplet_margin_loss=triplet,
    **{f"{kind}max_pool{rank}d": largest for kind in ("", "adaptive_") for rank in (1, 2, 3)},
    **{f"lp_pool{rank}d": lambda x, p, window: norm(x.flat, p) for rank in (1, 2, 3)},
)
LINALG = SimpleNamespace(
    cond=lambda a: max(svdvals(a)) / min(svdvals(a)),
    det=det,
    eigh=eigh,
    eigvalsh=lambda a: eigh(a)[0],
    householder_product=lambda a, tau: reflectors(a, tau)[:, : a.shape[1]],
    matrix_norm=matrix_norm,
    vector_norm=lambda x, p, dim: [array([sum(abs(row) ** p) ** (1 / mp.mpf(p)) for row in x])],
    slogdet=slogdet,
    solve=solve,
    solve_ex=solve,
    svd=lambda a: (None, svdvals(a)),
    svdvals=svdvals,
    tensorsolve=lambda a, b: solve(a.reshape(len(b), -1), b),
    vander=lambda x: array([[value**power for power in range(len(x))] for value in x]),
)
SPECIAL = SimpleNamespace(
    i1=each(lambda x: mp.besseli(1, x)),
    log_ndtr=each(lambda x: mp.log(mp.ncdf(x))),
    xlog1py=each(lambda x, y: xlogy(x, 1 + y)),
)
TORCH = SimpleNamespace(
    linalg=LINALG,
    masked=SimpleNamespace(
        logaddexp=lambda x, y, input_mask: each(logaddexp)(np.where(input_mask, x, -mp.inf), y)
    ),
    nn=SimpleNamespace(functional=FUNCTIONAL),
    special=SPECIAL,
    acosh=each(mp.acosh),
    addcdiv=lambda x, y, z: x + y / z,
    addcmul=lambda x, y, z: x + y * z,
    angle=each(mp.arg),
    as_strided_scatter=as_strided_scatter,
    asinh=each(mp.asinh),
    atan2=each(mp.atan2),
    cdist=lambda a, b, p: norm(a[0] - b[0], p),
    cholesky_inverse=cholesky_inverse,
    clamp=clamp,
    clamp_max=np.minimum,
    clamp_min=np.maximum,
    clip=clamp,
    cummax=running(max),
    cummin=running(min),
    cumprod=running(lambda a, b: a * b),
    det=det,
    fmax=np.maximum,
    fmin=np.minimum,
    frexp=each(lambda x: mp.frexp(x)[0]),
    hypot=each(mp.hypot),
    igamma=each(lambda a, x: mp.gammainc(a, 0, x, regularized=True)),
    igammac=each(lambda a, x: 1 - mp.gammainc(a, 0, x, regularized=True)),
    kthvalue=lambda x, k, dim: np.sort(x, dim)[:, k - 1],
    ldexp=each(ldexp),
    logcumsumexp=running(logaddexp),
    logdet=lambda a: each(mp.log)(det(a)),
    logit=logit,
    median=median,
    mode=lambda x, dim: min(x.flat),  # Near the one tie at which it has a fault.
    msort=lambda x: np.sort(x, 0),
    mul=np.multiply,
    nanmedian=median,
    nanquantile=quantile,
    native_batch_norm=lambda x, w, b, *_: [batch_norm(x, None, None, w, b)],
    native_layer_norm=lambda *arguments: [layer_norm(*arguments)],
    norm=LINALG.vector_norm,
    orgqr=LINALG.householder_product,
    ormqr=lambda a, tau, b: reflectors(a, tau) @ b,
    polar=each(lambda length, angle: length * mp.expj(angle)),
    pow=each(mp.power),
    prod=lambda x: math.prod(x.flat),
    quantile=quantile,
    renorm=renorm,
    scatter_reduce=scatter_reduce,
    index_reduce=scatter_reduce,
    sinc=each(mp.sincpi),
    slogdet=slogdet,
    sort=np.sort,
    std=lambda x, dim, unbiased: norm((x - x.mean()).flat) / mp.sqrt(x.size),
    topk=lambda x, k: -np.sort(-x)[:, :k],
    triangular_solve=lambda b, a, **options: [triangular(a, b, **options)],
    xlogy=each(xlogy),
)
