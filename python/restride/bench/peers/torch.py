"""PyTorch, eager and compiled."""

import dataclasses
import functools
from collections.abc import Callable, Sequence
from typing import Any

from restride.bench.floor import Band
from restride.bench.layout import Layout, Shape
from restride.bench.peers.base import Eager, Peer, along, as_bytes
from restride.bench.workload import COMPARISONS, Workload

_REDUCTIONS = {"min": "amin", "max": "amax"}


def _widened(index: Any) -> Any:
    """PyTorch takes no index narrower than 32 bits."""
    return index.long() if index.itemsize < 4 else index


def _triangle(function: Callable[..., Any], x: Any, k: int, out: Any = None) -> Any:
    """On the CPU, PyTorch writes outside an `out` whose batch axes cannot be merged into one."""
    if out is None:
        return function(x, k)
    if out.ndim > 3 and out.is_cpu:
        steps, shape = out.stride(), out.shape
        if any(steps[i] != steps[i + 1] * shape[i + 1] for i in range(out.ndim - 3)):
            return out.copy_(function(x, k))
    return function(x, k, out=out)


class Torch(Eager):
    """PyTorch, eager."""

    functions_with_out: tuple[str, ...] = (*COMPARISONS, "where", "triu", "tril", "evaluate")

    def __init__(self, device: str) -> None:
        super().__init__("torch", device)
        self.equal = self.xp.eq

    def random_bytes(self, count: int, seed: int) -> Any:
        self.xp.manual_seed(seed)
        return self.xp.randint(256, (count,), dtype=self.xp.uint8, device=self.device)

    def random_reals(self, count: int, seed: int) -> Any:
        self.xp.manual_seed(seed)
        return self.xp.rand(count, dtype=self.xp.float64, device=self.device)

    def store(self, values: Any, dtype: str) -> Any:
        return values.to(getattr(self.xp, dtype))

    def ways(self, workload: Workload) -> list[Peer]:
        return [self, TorchByElement(self.device)] if workload.scatters else [self]

    def bind(self, workload: Workload, storages: Sequence[Any]) -> Callable[[], Any]:
        self._masks.clear()
        flips = [layout.flips for layout in workload.operands]

        # A tensor cannot run backwards, so reversing an operand is part of PyTorch's work.
        def reversing(api: Peer, *tensors: Any) -> Any:
            pairs = zip(tensors, flips, strict=True)
            return workload.call(api, *(x.flip(axes) if axes else x for x, axes in pairs))

        forwards = [dataclasses.replace(layout, flips=()) for layout in workload.operands]
        call = self.prepare(reversing if any(flips) else workload.call)
        return functools.partial(call, self, *map(self.view, forwards, storages))

    def prepare(self, call: Callable[..., Any]) -> Callable[..., Any]:
        return call

    def view(self, layout: Layout, storage: Any) -> Any:
        flat = self.xp.from_dlpack(as_bytes(storage)).view(getattr(self.xp, layout.dtype))
        return flat.as_strided(layout.shape, layout.strides, layout.start)

    def permute(self, x: Any, axes: Shape, dtype: str | None) -> Any:
        return self.contiguous(x.permute(axes), dtype)

    def contiguous(self, x: Any, dtype: str | None) -> Any:
        if dtype is None:
            return x.clone(memory_format=self.xp.contiguous_format)
        return x.to(getattr(self.xp, dtype), memory_format=self.xp.contiguous_format)

    def evaluate(self, x: Any, dtype: str | None = None, out: Any = None) -> Any:
        if out is not None:
            return out.copy_(x)
        return self.contiguous(x, dtype) if dtype else x

    def copy_(self, dst: Any, src: Any) -> Any:
        return dst.copy_(src)

    def flip(self, x: Any, axes: Shape) -> Any:
        return x.flip(axes).contiguous()

    def diag_embed(self, x: Any, k: int) -> Any:
        return x.diag_embed(k)

    def diagonal_scatter(self, x: Any, values: Any, k: int, axis1: int, axis2: int) -> Any:
        return x.diagonal_scatter(values, k, axis1, axis2)

    def set_diagonal_(self, x: Any, values: Any, k: int) -> Any:
        x.diagonal(k, -2, -1).copy_(values)
        return x

    def fill_(self, x: Any, value: float) -> Any:
        return x.fill_(value)

    def triu(self, x: Any, k: int, **out: Any) -> Any:
        return _triangle(self.xp.triu, x, k, **out)

    def tril(self, x: Any, k: int, fill: float = 0, **out: Any) -> Any:
        return _triangle(self.xp.tril, x, k, **out) if fill == 0 else super().tril(x, k, fill)

    def fill_upper_(self, x: Any, value: float, k: int) -> Any:
        return x.tril_(k - 1) if value == 0 else x.masked_fill_(self.mask(x, (k, None)), value)

    def index_select(self, x: Any, axis: int, index: Any, **_options: Any) -> Any:
        return x.index_select(axis, _widened(index))

    def gather(self, x: Any, axis: int, index: Any, **_options: Any) -> Any:
        return x.gather(axis, _widened(index))

    def index_copy_(self, dst: Any, axis: int, index: Any, src: Any, **_options: Any) -> Any:
        return dst.index_copy_(axis, index.long(), src)

    def scatter_(self, dst: Any, axis: int, index: Any, src: Any, **_options: Any) -> Any:
        return dst.scatter_(axis, _widened(index), src)

    def scatter_reduce_(
        self, dst: Any, axis: int, index: Any, src: Any, op: str, **_options: Any
    ) -> Any:
        return dst.scatter_reduce_(axis, _widened(index), src, _REDUCTIONS.get(op, op))

    def index_reduce_(
        self, dst: Any, axis: int, index: Any, src: Any, op: str, **options: Any
    ) -> Any:
        if not options.get("deterministic"):
            return self.reduce_slices_(dst, axis, _widened(index), src, op)
        self.xp.use_deterministic_algorithms(True)
        try:
            return self.reduce_slices_(dst, axis, _widened(index), src, op)
        finally:
            self.xp.use_deterministic_algorithms(False)

    def reduce_slices_(self, dst: Any, axis: int, index: Any, src: Any, op: str) -> Any:
        if op == "sum":
            return dst.index_add_(axis, index, src)
        return dst.index_reduce_(axis, index, src, _REDUCTIONS.get(op, op))

    def scalar(self, x: Any, value: float) -> Any:
        return bool(value) if x.dtype == self.xp.bool else value

    def arange(self, count: int) -> Any:
        return self.xp.arange(count, dtype=self.xp.int32, device=self.device)


class TorchByElement(Torch):
    """Scatters with an expanded index, as graph libraries do."""

    def reduce_slices_(self, dst: Any, axis: int, index: Any, src: Any, op: str) -> Any:
        expanded = along(index.long(), axis, src.ndim).expand_as(src)
        return self.scatter_reduce_(dst, axis, expanded, src, op)


class Compiled(TorchByElement):
    """torch.compile, afresh for each workload's shapes."""

    # It does not compile a strided `out=`, and fuses the copy.
    functions_with_out = ()

    def ways(self, workload: Workload) -> list[Peer]:
        return [self]

    def bincount(self, x: Any, weights: Any, minlength: int, **_options: Any) -> Any:
        # torch.bincount does not compile: its shape depends on the data.
        src = self.xp.ones_like(x, dtype=self.xp.int64) if weights is None else weights
        return self.reduce_slices_(src.new_zeros(minlength), 0, x, src, "sum")

    def prepare(self, call: Callable[..., Any]) -> Callable[..., Any]:
        self.xp.compiler.reset()
        compiled: Callable[..., Any] = self.xp.compile(call, dynamic=False, fullgraph=True)
        return compiled

    def mask(self, x: Any, band: Band) -> Any:
        # Computed inside the kernel, it costs less than reading one.
        return self.new_mask(x, band)
