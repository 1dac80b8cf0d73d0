"""Fourier transforms."""

from __future__ import annotations

from .rows import ZEROS, at, row

LINE = at(x=(4,))
PLANE = at(x=(2, 3))
ODD = {"odd": at(x=(5,))}
EVEN = {"even": at(x=(2, 4))}
NORMS = {"ortho": "f(x, norm='ortho')", "forward": "f(x, norm='forward')"}
LENGTHS = {"padded": "f(x, n=7)", "trimmed": "f(x, n=3)", **NORMS}
SIZES = {"resized": "f(x, s=(3, 2))", "swapped": "f(x, dim=(1, 0))", "ortho": NORMS["ortho"]}
FRAMES = "f(x, 4, 2, window=w, return_complex=True{})"

ROWS = [
    *row(
        "fft.fft fft.ifft fft.irfft fft.hfft",
        "f(x)",
        LINE,
        {**ODD, **ZEROS},
        also=LENGTHS,
        traits="linear complex",
    ),
    *row("fft.rfft fft.ihfft", "f(x)", LINE, {**ODD, **ZEROS}, also=LENGTHS, traits="linear"),
    *row(
        "fft.fft2 fft.ifft2 fft.irfft2 fft.hfft2 fft.fftn fft.ifftn fft.irfftn fft.hfftn",
        "f(x)",
        PLANE,
        EVEN,
        also=SIZES,
        traits="linear complex",
    ),
    *row(
        "fft.rfft2 fft.ihfft2 fft.rfftn fft.ihfftn",
        "f(x)",
        PLANE,
        EVEN,
        also=SIZES,
        traits="linear",
    ),
    *row(
        "fft.fftshift fft.ifftshift",
        "f(x)",
        PLANE,
        also={"dim": "f(x, 1)"},
        traits="linear complex",
    ),
    *row(
        "stft",
        FRAMES.format(""),
        at(x=(6,), w=(4,)),
        also={
            "uncentred": FRAMES.format(", center=False"),
            "normalized": FRAMES.format(", normalized=True, onesided=False"),
        },
        traits="complex",
    ),
    *row(
        "istft",
        "f(x, 2, 1, window=w)",
        at(x=[[1 + 0j, -0.5 + 0j, 0.3 + 0j], [0.2 + 0j, 1.5 + 0j, -1 + 0j]], w=[0.6, 1.1]),
    ),
]
