"""Random contents for an operand's storage, made on the device by one library."""

from typing import Any

from restride.bench.layout import Layout
from restride.bench.peers.base import Eager

#: Distributions of indices in [0, n).
INDEX_DRAWS = ("uniform", "sorted", "zipf", "hot")


def draw(library: Eager, layout: Layout, seed: int) -> Any:
    """Flat storage, filled as `layout.draw` says."""
    kind, n = layout.draw
    count = layout.storage_elements
    if kind == "noise":
        values = _noise(library, layout.dtype, count, seed)
    elif kind == "odd":
        # Small whole numbers of both signs, whose float32 sums are exact in any order.
        values = library.contiguous(library.random_bytes(count, seed) >> 4, "int8") * 2 - 15
    elif kind == "sign":
        values = library.contiguous(library.random_bytes(count, seed) >> 7, "int8") * 2 - 1
    elif kind == "unique":
        # Along the last axis that is longer than 1.
        length = next((extent for extent in reversed(layout.base) if extent > 1), 1)
        values = _distinct(library, n, count // length, length, seed)
    elif kind == "constant":
        values = library.random_reals(count, seed) * 0 + n
    else:
        values = _indices(library, kind, n, count, seed)
    return library.store(values, layout.dtype)


def _noise(library: Eager, dtype: str, count: int, seed: int) -> Any:
    """Values that every library casts and compares alike."""
    noise = library.random_bytes(count, seed)
    if dtype == "bool":
        return noise > 127
    if "int" in dtype:
        return noise
    real = library.contiguous(noise, "float32") / 3
    return real * (1 + 2j) if dtype.startswith("complex") else real


def _distinct(library: Eager, n: int, lanes: int, length: int, seed: int) -> Any:
    """For each lane, `length` different numbers below n."""
    order = library.xp.argsort(library.random_reals(lanes * n, seed).reshape(lanes, n))
    return order[:, :length].reshape(-1)


def _indices(library: Eager, kind: str, n: int, count: int, seed: int) -> Any:
    xp = library.xp
    reals = library.random_reals(count, seed)
    if kind == "zipf":
        # Rank r has weight 1/r, and the ranks are spread over the table.
        weights = xp.cumsum(1 / library.contiguous(library.arange(n) + 1, "float64"), 0)
        ranks = xp.searchsorted(weights[:-1], reals * weights[-1])
        return _distinct(library, n, 1, n, seed + 1)[ranks]
    if kind == "hot":
        reals = xp.where(reals < 0.5, 0.5, reals * 2 - 1)
    return library.contiguous(
        (reals[xp.argsort(reals)] if kind == "sorted" else reals) * n, "int64"
    )
