"""The valid calls of Fourier transforms."""

from __future__ import annotations

from .drafts import POSITIVE, Draft, dims_of
from .families import calls
from .reductions import of_shapes

NORMS = ("ortho", "forward")
# A prime length takes another algorithm than a power of two.
LINES = "x=2x1031 x=3x1024 x=263x257"
PLANES = "x=32x64 x=263x257 x=67x4x5"


def line(c: Draft) -> str:
    c.keyword("dim", *dims_of(c.x(c.shape("x", (2, 4), (5,), (3, 3, 3), (2, 3, 2, 2))))[1:3])
    return "f(x)"


def plane(c: Draft) -> str:
    c.x(c.shape("x", (3, 4), (3, 3, 3), (2, 3, 2, 2)))
    c.keyword("s", (2, 5), (4, 2), (-1, 3))
    c.keyword("dim", (1, 0), (0, -1))
    return "f(x)"


def _frames(c: Draft) -> int:
    length: int = c.length("n_fft", 4, 5)
    c.keyword("hop_length", 2, 3)
    c.keyword("normalized", True)
    return length


def stft(c: Draft) -> str:
    c.x(c.shape("x", (12,), (2, 11)))
    length = _frames(c)
    c.optional("window", (c.keyword("win_length", 3) or length,))
    if c.keyword("center", False) is None:
        c.keyword("pad_mode", "constant")
    if not c.is_complex:
        c.keyword("onesided", False)
    return f"f(x, {length}, return_complex=True)"


def istft(c: Draft) -> str:
    frames = c.shape("frames", (3,), (2, 4))
    length = _frames(c)
    c.optional("window", (length,), POSITIVE)
    c.keyword("center", False)
    c.keyword("length", 3)
    rows = length if c.keyword("onesided", False) is not None else length // 2 + 1
    c.is_complex = True
    c.x((*frames[:-1], rows, frames[-1]))
    return f"f(x, {length})"


FAMILIES = [
    *calls(
        "fft.fft fft.ifft fft.irfft fft.hfft fft.rfft fft.ihfft",
        line,
        LINES,
        n=(3, 6, 7),
        norm=NORMS,
    ),
    *calls(
        "fft.fft2 fft.ifft2 fft.irfft2 fft.hfft2 fft.fftn fft.ifftn fft.irfftn fft.hfftn "
        "fft.rfft2 fft.ihfft2 fft.rfftn fft.ihfftn",
        plane,
        PLANES,
        norm=NORMS,
    ),
    *calls(
        "fft.fftshift fft.ifftshift",
        of_shapes((3, 4), (3, 3, 3), (2, 3, 2, 2)),
        "x=263x257",
        dim=(-1, 0, (0, 1)),
    ),
    *calls("stft", stft, "x=2x4099,n_fft=64,window=True"),
    *calls("istft", istft, "frames=2x131,n_fft=64,window=True"),
]
