"""Describe the elements of a large tensor in a few numbers, the same on every machine."""

from __future__ import annotations

import math
from functools import lru_cache
from itertools import count
from typing import Any, NamedTuple, Sequence

from conformance.laws.subjects import Expression
from conformance.laws.vectors import size_of

_MOST_RANKS = 2_000_000  # The cube of a rank must fit into 64 bits.
_MOST_KEPT = 16

# The latest used last. A target need not be hashable, and is kept so that its id stays its own.
_made: dict[tuple[int, str, str], tuple[Any, Any]] = {}


class Spread(NamedTuple):
    """Numbers from `low` up to `high`, in scrambled order.

    No two floats are equal. They lie between the lines of a decimal grid, and so apart from a kink
    at a round number, and from the floats of a spread with any of the next four seeds.
    """

    low: float = -2.0
    high: float = 2.0
    seed: int = 0

    def source(self, shape: Sequence[int], dtype: str, exact: str = "float64") -> str:
        """An expression in `torch`. `exact` is the widest real dtype that the target has."""
        if "complex" in dtype:
            parts = (self._replace(seed=self.seed + n).source(shape, exact, exact) for n in (0, 7))
            return f"torch.complex({', '.join(parts)}).to(torch.{dtype})"
        ranks, limit = _ranks(size_of(shape), self.seed)
        ranks += f".reshape({tuple(shape)})"
        if dtype == "bool":
            return f"({ranks} % 2 == 0)"
        if "int" in dtype:
            return f"({ranks} % {int(self.high - self.low)} + {int(self.low)}).to(torch.{dtype})"
        digits = -math.floor(math.log10((self.high - self.low) / limit))
        lines = int((self.high - self.low) * 10**digits)
        start = round(self.low * 10**digits) + (0.5, 0.3, 0.7, 0.4, 0.6)[self.seed % 5]
        text = f"((({ranks} * {lines} // {limit}).to(torch.{exact}) + {start}) * 1e{-digits})"
        return text if dtype == exact else f"{text}.to(torch.{dtype})"


def made(torch: Any, source: str) -> Any:
    """The tensor of a spread or of noise. It is shared, since making it takes long."""
    key = id(torch), source, str(getattr(torch.zeros(0), "device", ""))
    found = _made.pop(key, None) or (torch, Expression(source)(torch, {}))
    _made[key] = found
    if len(_made) > _MOST_KEPT:
        del _made[next(iter(_made))]
    return found[1]


def noise(size: int, seed: int, exact: str) -> str:
    """Weights or a direction. No entry is so small that a wrong element could hide behind it."""
    ranks, _ = _ranks(size, seed)
    sized = f"((r % 1021 + 1021) * (r % 2 * 2 - 1)).to(torch.{exact}) / 2042"
    return f"(lambda r: {sized})({ranks})"


@lru_cache(maxsize=256)
def _ranks(size: int, seed: int) -> tuple[str, int]:
    """Cubing permutes the numbers below a prime that leaves 2 when divided by 3."""
    candidates = (n for n in count(min(max(size, 2042), _MOST_RANKS)) if n % 3 == 2)
    prime = next(n for n in candidates if all(n % d for d in range(2, int(n**0.5) + 1)))
    start = (seed + 1) * 104_729 % prime
    return f"(((torch.arange({size}) * 7927 + {start}) % {prime}) ** 3 % {prime})", prime
