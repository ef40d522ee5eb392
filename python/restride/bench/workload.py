"""A workload for each operation: its operands, its call and the memory that it must touch."""

import dataclasses
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from restride.bench.floor import Access, Band, floor_bytes
from restride.bench.layout import Layout, Shape, short_name

COMPARISONS = ("equal", "not_equal", "less", "less_equal", "greater", "greater_equal")

#: Expressions of three operands, and the dtype of their result if it is not the operands'.
FORMULAS: dict[str, tuple[Callable[..., Any], str | None]] = {
    "a * b + c": (lambda api, a, b, c: a * b + c, None),
    "int16((a - b) * c)": (lambda api, a, b, c: (a - b) * c, "int16"),
    "abs(a - b) > c": (lambda api, a, b, c: abs(a - b) > c, "bool"),
    "(a > b) & (a < c)": (lambda api, a, b, c: (a > b) & (a < c), "bool"),
    "where(a > b, a - c, b)": (lambda api, a, b, c: api.where(a > b, a - c, b), None),
}


@dataclasses.dataclass(frozen=True)
class Workload:
    """`call(api, *arrays)` does the work, where `api` is restride or a peer with its functions."""

    name: str
    operands: tuple[Layout, ...]
    call: Callable[..., Any]
    accesses: tuple[Access, ...]
    #: Whether the call writes its first operand.
    in_place: bool = False
    family: str = ""
    #: What gives the expected result, if not `call`.
    reference: Callable[..., Any] | None = None
    #: Whether it is a reducing scatter, which PyTorch can do in two ways.
    scatters: bool = False
    only_peer: str | None = None
    #: Workloads with the same text here are the same work for a peer, and are timed once.
    peers_as_in: str | None = None

    @property
    def floor_bytes(self) -> float:
        """The fewest bytes that it must move."""
        return sum(map(floor_bytes, self.accesses))

    def named(self, label: str) -> "Workload":
        """With a label before its name."""
        return dataclasses.replace(self, name=f"{label}: {self.name}")


def _result(dtype: str, shape: Shape) -> Access:
    return Access(Layout(dtype, shape), written=True)


def _elementwise(name: str, dtype: str, call: Callable[..., Any], *operands: Layout) -> Workload:
    shape = np.broadcast_shapes(*(operand.shape for operand in operands))
    return Workload(name, operands, call, (*map(Access, operands), _result(dtype, shape)))


def _cast(dtype: str | None) -> str:
    return f" to {short_name(dtype)}" if dtype else ""


def _axes(axes: Shape) -> str:
    return f"({','.join(map(str, axes))})"


def into(out: Layout, workload: Workload) -> Workload:
    """The same with `out=`. A peer whose function lacks that copies its result there."""
    function = workload.name.split()[0]

    def call(api: Any, out: Any, *arrays: Any) -> Any:
        if function in getattr(api, "functions_with_out", (function,)):
            return workload.call(api, *arrays, out=out)
        return api.copy_(out, workload.call(api, *arrays))

    accesses = (*workload.accesses[:-1], Access(out, written=True))
    return Workload(f"{workload.name} out={out}", (out, *workload.operands), call, accesses, True)


def contiguous(x: Layout, dtype: str | None = None) -> Workload:
    """rs.contiguous"""
    name = f"contiguous {x}{_cast(dtype)}"
    return _elementwise(name, dtype or x.dtype, lambda api, x: api.contiguous(x, dtype), x)


def permute(x: Layout, axes: Shape, dtype: str | None = None) -> Workload:
    """rs.permute"""
    name = f"permute {x} by {_axes(axes)}{_cast(dtype)}"
    return _elementwise(name, dtype or x.dtype, lambda api, x: api.permute(x, axes, dtype), x)


def flip(x: Layout, axes: Shape) -> Workload:
    """rs.flip"""
    return _elementwise(f"flip {x} on {_axes(axes)}", x.dtype, lambda api, x: api.flip(x, axes), x)


def copy_(dst: Layout, src: Layout) -> Workload:
    """rs.copy_"""
    accesses = (Access(dst, written=True), Access(src))
    return Workload(
        f"copy_ {dst} from {src}", (dst, src), lambda api, a, b: api.copy_(a, b), accesses, True
    )


def fill_(x: Layout, value: float) -> Workload:
    """rs.fill_"""
    accesses = (Access(x, written=True),)
    return Workload(f"fill_ {x}", (x,), lambda api, x: api.fill_(x, value), accesses, True)


def diag_embed(x: Layout, k: int) -> Workload:
    """rs.diag_embed"""
    side = x.shape[-1] + abs(k)
    accesses = (Access(x), _result(x.dtype, (*x.shape[:-1], side, side)))
    return Workload(f"diag_embed {x} k={k}", (x,), lambda api, x: api.diag_embed(x, k), accesses)


def _diagonals(x: Layout, k: int) -> Layout:
    *batch, rows, cols = x.shape
    return Layout(x.dtype, (*batch, min(rows + min(k, 0), cols - max(k, 0))))


def diagonal(x: Layout, k: int) -> Workload:
    """rs.diagonal, of the last two axes."""
    accesses = (Access(x, band=(k, k)), Access(_diagonals(x, k), written=True))
    return Workload(
        f"diagonal {x} k={k}", (x,), lambda api, x: api.diagonal(x, k, -2, -1), accesses
    )


def diagonal_scatter(x: Layout, k: int) -> Workload:
    """rs.diagonal_scatter, on the last two axes."""
    values = _diagonals(x, k)
    return Workload(
        f"diagonal_scatter {x} k={k}",
        (x, values),
        lambda api, x, values: api.diagonal_scatter(x, values, k, -2, -1),
        (Access(x), Access(values), _result(x.dtype, x.shape)),
    )


def set_diagonal_(x: Layout, k: int) -> Workload:
    """rs.set_diagonal_"""
    values = _diagonals(x, k)
    return Workload(
        f"set_diagonal_ {x} k={k}",
        (x, values),
        lambda api, x, values: api.set_diagonal_(x, values, k),
        (Access(x, written=True, band=(k, k)), Access(values)),
        in_place=True,
    )


def _keep(name: str, x: Layout, kept: Band, call: Callable[..., Any]) -> Workload:
    return Workload(name, (x,), call, (Access(x, band=kept), _result(x.dtype, x.shape)))


def triu(x: Layout, k: int) -> Workload:
    """rs.triu"""
    return _keep(f"triu {x} k={k}", x, (k, None), lambda api, x, **out: api.triu(x, k, **out))


def tril(x: Layout, k: int) -> Workload:
    """rs.tril"""
    return _keep(f"tril {x} k={k}", x, (None, k), lambda api, x, **out: api.tril(x, k, **out))


def band(x: Layout, low: int, high: int) -> Workload:
    """rs.band"""
    return _keep(
        f"band {x} {low}..{high}",
        x,
        (low, high),
        lambda api, x, **out: api.band(x, low, high, **out),
    )


def fill_upper_(x: Layout, value: float, k: int) -> Workload:
    """rs.fill_upper_"""
    return Workload(
        f"fill_upper_ {x} k={k} value={value}",
        (x,),
        lambda api, x: api.fill_upper_(x, value, k),
        (Access(x, written=True, band=(k, None)),),
        in_place=True,
    )


def symmetrize_(x: Layout) -> Workload:
    """rs.symmetrize_"""
    accesses = (Access(x, band=(1, None)), Access(x, written=True, band=(None, -1)))
    return Workload(f"symmetrize_ {x}", (x,), lambda api, x: api.symmetrize_(x), accesses, True)


def compare(op: str, a: Layout, b: Layout) -> Workload:
    """One of the six comparisons, by name."""
    return _elementwise(
        f"{op} {a}, {b}", "bool", lambda api, a, b, **out: getattr(api, op)(a, b, **out), a, b
    )


def where(mask: Layout, a: Layout, b: Layout) -> Workload:
    """rs.where, of two operands of one dtype."""
    name = f"where {mask}, {a}, {b}"
    return _elementwise(name, a.dtype, lambda api, *xs, **out: api.where(*xs, **out), mask, a, b)


def masked_fill(x: Layout, mask: Layout) -> Workload:
    """rs.masked_fill"""
    name = f"masked_fill {x}, {mask}"
    return _elementwise(
        name, x.dtype, lambda api, x, mask, **out: api.masked_fill(x, mask, 1, **out), x, mask
    )


def evaluate(formula: str, *operands: Layout) -> Workload:
    """One of FORMULAS, on values that every library computes exactly, fused or not."""
    function, dtype = FORMULAS[formula]

    def call(api: Any, a: Any, b: Any, c: Any, **out: Any) -> Any:
        return api.evaluate(function(api, api.lazy(a), b, c), dtype, **out)

    name = f"evaluate {formula} of {', '.join(map(str, operands))}"
    exact = (operand.holding("odd") for operand in operands)
    return _elementwise(name, dtype or operands[0].dtype, call, *exact)


def threshold(x: Layout, t: Layout) -> Workload:
    """where(x > t, x, y), in one pass."""

    def call(api: Any, x: Any, t: Any, y: Any) -> Any:
        return api.evaluate(api.where(api.lazy(x) > t, x, y))

    return _elementwise(f"where(x > t, x, y) {x}, t {t}", x.dtype, call, x, t, x)


def normalize(images: Shape) -> Workload:
    """BGR uint8 NHWC to RGB float16 NCHW, with a mean and a scale for each channel."""
    pixels = Layout("uint8", images, axes=(0, 3, 1, 2), flips=(1,))
    channels = Layout("float32", (images[3], 1, 1))

    def call(api: Any, x: Any, mean: Any, scale: Any) -> Any:
        # Every library widens uint8 to float32 here, the peers with no temporary for it.
        return api.evaluate((api.lazy(x) - mean) * scale, "float16")

    return _elementwise(f"normalize {pixels} to f16", "float16", call, pixels, channels, channels)


def causal_mask_(scores: Layout, padding: Layout) -> Workload:
    """A padding mask and a causal mask, onto the scores themselves."""

    def call(api: Any, x: Any, mask: Any) -> Any:
        masked = api.masked_fill(api.lazy(x), mask, -math.inf)
        return api.evaluate(api.tril(masked, 0, -math.inf), out=x)

    accesses = (Access(scores, band=(None, 0)), Access(padding), Access(scores, written=True))
    name = f"tril(masked_fill) in place {scores}, {padding}"
    return Workload(name, (scores, padding), call, accesses, in_place=True)
