"""The valid calls of linear layers, normalisation, attention and recurrent cells."""

from __future__ import annotations

from math import inf

from conformance.laws import size_of

from .drafts import POSITIVE, Draft, Raw, Shape, broadcast, dims_of, resized
from .families import Build, calls

CHANNELS = ((4, 3), (2, 3, 2, 2), (3, 3, 3), (1, 2, 4), (2, 2, 2, 1, 2))
AFFINE = "weight=True,bias=True"
IMAGES = f"x=5x17x29x29,{AFFINE} x=3x131x3,{AFFINE} x=515x2x3,{AFFINE} x=2x2x4099"
FEATURES = f"x=263x257,{AFFINE} x=2x4099,{AFFINE} x=4099x3,{AFFINE} x=16x64"
ROWS = "x=263x257 x=2x4099 x=1031x3"


def linear(c: Draft) -> str:
    x = c.x(c.shape("x", (2, 3), (3,), (2, 2, 3), (3, 2, 2, 2), (3, 3), (0, 3)))
    out = c.floats("w", (c.length("out", 3, 2, 1), x[-1]))[0]
    c.optional("bias", (out,))
    return "f(x, w)"


def bilinear(c: Draft) -> str:
    x = c.x(c.shape("x", (2, 3), (3,), (2, 2, 2)))
    y = c.floats("y", (*x[:-1], c.length("y", 3, 1)))
    c.optional("bias", c.floats("w", (c.length("out", 2, 1), x[-1], y[-1]))[:1])
    return "f(x, y, w)"


def _affine(c: Draft, shape: Shape) -> None:
    c.optional("weight", shape)
    c.optional("bias", shape)
    c.keyword("eps", 0.5)


def _statistics(c: Draft, channels: int) -> tuple[str, bool]:
    """The running ones as arguments, and whether those of the input are used."""
    way = c.pick("statistics", None, "running", "eval")
    if way:
        c.floats("mean", (channels,), varies=False)
        c.floats("var", (channels,), POSITIVE, varies=False)
    if way == "running":
        c.traits.add("stateful")
    return "mean, var" if way else "None, None", way != "eval"


def by_channel(keyword: str, shapes: tuple[Shape, ...]) -> Build:
    def build(c: Draft) -> str:
        x = c.x(c.shape("x", *shapes))
        running, is_training = _statistics(c, x[1])
        _affine(c, x[1:2])
        return f"f(x, {running}, {keyword}={is_training})"

    return build


def _by_position(c: Draft, shape: Shape) -> str:
    """The weight, the bias and `eps`, for an operator whose arguments have no defaults."""
    _affine(c, shape)
    return ", ".join(str(c.keywords.pop(name, None)) for name in ("weight", "bias"))


def native_batch_norm(c: Draft) -> str:
    x = c.x(c.shape("x", *CHANNELS))
    running, is_training = _statistics(c, x[1])
    affine = _by_position(c, x[1:2])
    return f"f(x, {affine}, {running}, {is_training}, 0.1, {c.keywords.pop('eps', 1e-5)})[0]"


def _grouped(c: Draft) -> tuple[Shape, int]:
    x, groups = c.shape("x", *CHANNELS), c.length("groups", 2, 1, 3)
    return c.x((x[0], x[1] * groups, *x[2:])), groups


def group_norm(c: Draft) -> str:
    x, groups = _grouped(c)
    _affine(c, x[1:2])
    return f"f(x, {groups})"


def native_group_norm(c: Draft) -> str:
    x, groups = _grouped(c)
    affine, sizes = _by_position(c, x[1:2]), f"{x[0]}, {x[1]}, {size_of(x[2:])}, {groups}"
    return f"f(x, {affine}, {sizes}, {c.keywords.pop('eps', 1e-5)})[0]"


def _features(c: Draft) -> Shape:
    x = c.x(c.shape("x", (2, 3), (2, 3, 2, 3), (3, 3, 3), (4,), (0, 3)))
    return x[-c.pick("dims", 1, *[2] * (len(x) > 1 and 0 not in x)) :]


def layer_norm(c: Draft) -> str:
    shape = _features(c)
    _affine(c, shape)
    return f"f(x, {shape})"


def native_layer_norm(c: Draft) -> str:
    shape = _features(c)
    return f"f(x, {shape}, {_by_position(c, shape)}, {c.keywords.pop('eps', 1e-5)})[0]"


def rms_norm(c: Draft) -> str:
    shape = _features(c)
    c.optional("weight", shape)
    return f"f(x, {shape})"


def weight_norm(c: Draft) -> str:
    """The first and the last dimension have a fused kernel."""
    v = c.floats("v", c.shape("v", (2, 3), (2, 3, 2, 2)))
    dim = c.pick("dim", *sorted({0, 1, len(v) - 1}))
    c.floats("g", resized((1,) * len(v), dim, v[dim]))
    return f"f(v, g, {dim})"


def local_response_norm(c: Draft) -> str:
    c.x(c.shape("x", *CHANNELS[1:]))
    return f"f(x, {c.pick('size', 2, 3, 5)}, {c.pick('alpha', 0.5, 2.0)})"


def normalize(c: Draft) -> str:
    c.keyword("dim", *dims_of(c.x(c.shape("x", *CHANNELS[:3])))[:2])
    return "f(x)"


def compared(c: Draft) -> str:
    shape = c.shape("x", *CHANNELS[:3])
    way = c.pick("y", None, "first-1", "column")
    c.x(broadcast(shape, c.pick("first", None, *["first-1"] * (way is None))))
    c.floats("y", broadcast(shape, way))
    return "f(x, y)"


def attention(c: Draft) -> str:
    """With four dimensions and values as wide as the keys, it takes the fused kernel."""
    batch, heads = c.length("batch", 2, 1, None), c.length("heads", 2, 1)
    queries, keys = c.length("queries", 3, 2, 1), c.length("keys", 3, 4)
    width, front = c.length("width", 2, 3), (*[batch] * (batch is not None), heads)
    shared = c.pick("shared", None, "broadcast", "groups")
    c.floats("q", (*front[:-1], heads * (1 + (shared == "groups")), queries, width))
    own = (*front[:-1], 1) if shared == "broadcast" else front
    c.floats("k", (*own, keys, width))
    c.floats("v", (*own, keys, width + bool(c.pick("wider", None, True))))
    c.passes("enable_gqa", shared == "groups" or None)
    way = c.pick("mask", None, "causal", "bool", "bias", "fixed-bias")
    if way == "bool":
        c.mask("mask", (queries, keys))
    elif way in ("bias", "fixed-bias"):
        c.floats("mask", (queries, keys), varies=way == "bias")
    c.passes(*(("is_causal", True) if way == "causal" else ("attn_mask", way and Raw("mask"))))
    return "f(q, k, v)"


def multi_head(c: Draft) -> str:
    batch, heads = c.length("batch", 2, None), c.pick("heads", 2, 1)
    front, width = (*[batch] * (batch is not None),), 2 * c.length("width", 1, 2)
    queries = keys = c.floats("q", (c.length("queries", 2, 3), *front, width))[0]
    sources = c.pick("sources", "q+k+v", "q+k+k", "q+q+q").split("+")
    for name in sorted(set(sources) - {"q"}):
        keys = c.floats(name, (3, *front, width))[0]
    small = (-1.5 / width**0.5, 1.5 / width**0.5)
    c.floats("w", (3 * width, width), small)
    c.floats("out", (width, width), small)
    has_bias = c.pick("bias", None, True)
    if has_bias:
        c.floats("b", (3 * width,))
        c.floats("c", (width,))
    c.optional("attn_mask", (queries, keys))
    c.optional("key_padding_mask", (*front, keys), varies=False)
    if c.keyword("need_weights", False) is None:
        c.keyword("average_attn_weights", False)
    b, after = ("b", "c") if has_bias else (None, None)
    rest = f"{b}, None, None, {c.pick('zero_attn', False, True)}, 0.0, out, {after}"
    return f"f({', '.join(sources)}, {width}, {heads}, w, {rest})"


def cell(gates: int, state: str = "h") -> Build:
    def build(c: Draft) -> str:
        batch, into = c.x(c.shape("x", (2, 3), (1, 2), (3, 1)))
        hidden = c.length("hidden", 2, 1, 3)
        for name in state.strip("()").split(", "):
            c.floats(name, (batch, hidden))
        c.floats("w", (gates * hidden, into), (-2 / into, 2 / into))
        c.floats("u", (gates * hidden, hidden), (-1 / hidden, 1 / hidden))
        c.optional("b_ih", (gates * hidden,))
        c.optional("b_hh", (gates * hidden,))
        return f"f(x, {state}, w, u)"

    return build


CELLS = "x=263x257,hidden=3,b_ih=True x=5x3,hidden=67,b_ih=True,b_hh=True"

FAMILIES = [
    *calls(
        "F.linear",
        linear,
        "x=263x257,out=17,bias=True x=2x4099 x=3x515x3,bias=True x=16x64,out=1024,bias=True",
    ),
    *calls("F.bilinear", bilinear, "x=263x33,y=17,bias=True out=67"),
    *calls(
        "F.batch_norm",
        by_channel("training", CHANNELS),
        f"{IMAGES} x=1031x19,{AFFINE} x=5x17x9x9,statistics=eval,{AFFINE}",
    ),
    *calls("F.instance_norm", by_channel("use_input_stats", CHANNELS[1:]), IMAGES),
    *calls("native_batch_norm", native_batch_norm, IMAGES),
    *calls("F.group_norm", group_norm, f"{IMAGES.replace('17', '9')} groups=33,{AFFINE}"),
    *calls("native_group_norm", native_group_norm, IMAGES.replace("17", "9")),
    *calls("F.layer_norm", layer_norm, FEATURES),
    *calls("native_layer_norm", native_layer_norm, FEATURES),
    *calls("_weight_norm", weight_norm, "v=263x257 v=263x257,dim=1"),
    *calls("F.rms_norm", rms_norm, FEATURES, eps=(0.5,)),
    *calls(
        "F.local_response_norm",
        local_response_norm,
        "x=5x17x29x29 x=3x131x3",
        beta=(1.5,),
        k=(2.0,),
    ),
    *calls("F.normalize", normalize, ROWS, p=(1.0, 3.0, inf), eps=(2.2,)),
    *calls("F.cosine_similarity", compared, ROWS, dim=(-1, 0)),
    *calls("F.pairwise_distance", compared, ROWS, p=(1.0, 3.0, inf), eps=(0.1,), keepdim=(True,)),
    *calls(
        "F.scaled_dot_product_attention",
        attention,
        "queries=131,keys=521,width=17 queries=263,keys=263,mask=causal,batch=1 width=131 "
        "batch=33,heads=9 batch=9,heads=8,queries=33,keys=33,width=16 "
        "queries=67,keys=35,mask=bool queries=67,keys=35,mask=bias",
        scale=(0.3,),
    ),
    *calls(
        "F.multi_head_attention_forward", multi_head, "queries=131,width=17,bias=True batch=131"
    ),
    *calls("lstm_cell", cell(4, "(h, c)"), CELLS),
    *calls("gru_cell", cell(3), CELLS),
    *calls("rnn_tanh_cell rnn_relu_cell", cell(1), CELLS),
]
