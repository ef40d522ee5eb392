"""What every peer shares."""

import functools
import importlib
from collections.abc import Callable, Sequence
from typing import Any

from restride.bench.floor import Band
from restride.bench.layout import Layout, Shape
from restride.bench.workload import COMPARISONS, Workload


class Peer:
    """What is the same in every array library. Subclasses have the rest."""

    xp: Any
    functions_with_out: tuple[str, ...] = ()

    def __init__(self, module: str, device: str) -> None:
        self.xp = importlib.import_module(module)
        self.device = device
        self._masks: dict[tuple[int, int, Band], Any] = {}
        for name in (*COMPARISONS, "where"):
            setattr(self, name, getattr(self.xp, name))

    def bind(self, workload: Workload, storages: Sequence[Any]) -> Callable[[], Any]:
        """The call to time, on the memory of `storages`, which may be another library's."""
        self._masks.clear()
        return functools.partial(workload.call, self, *map(self.view, workload.operands, storages))

    def view(self, layout: Layout, storage: Any) -> Any:
        """An operand, with no copy."""
        raise NotImplementedError

    def ways(self, workload: Workload) -> "list[Peer]":
        """The peer, and its other ways to do this work. The fastest counts."""
        return [self]

    def wait(self, result: Any) -> None:
        """Waits for what synchronizing the device does not."""

    def lazy(self, x: Any) -> Any:
        return x

    def permute(self, x: Any, axes: Shape, dtype: str | None) -> Any:
        return self.contiguous(self.xp.transpose(x, axes), dtype)

    def contiguous(self, x: Any, dtype: str | None) -> Any:
        raise NotImplementedError

    def flip(self, x: Any, axes: Shape) -> Any:
        return self.contiguous(self.xp.flip(x, axes), None)

    def diagonal(self, x: Any, k: int, axis1: int, axis2: int) -> Any:
        return self.contiguous(x.diagonal(k, axis1, axis2), None)

    def triu(self, x: Any, k: int) -> Any:
        return self.band(x, k, None)

    def tril(self, x: Any, k: int, fill: float = 0) -> Any:
        return self.band(x, None, k, fill)

    def band(self, x: Any, low: int | None, high: int | None, fill: float = 0) -> Any:
        return self.xp.where(self.mask(x, (low, high)), x, self.scalar(x, fill))

    def masked_fill(self, x: Any, mask: Any, value: float) -> Any:
        return self.xp.where(mask, self.scalar(x, value), x)

    def symmetrize_(self, x: Any) -> Any:
        return self.copy_(x, self.xp.where(self.mask(x, (0, None)), x, x.swapaxes(-1, -2)))

    def index_select(self, x: Any, axis: int, index: Any, **_options: Any) -> Any:
        return x.take(index, axis)

    def gather(self, x: Any, axis: int, index: Any, **_options: Any) -> Any:
        return self.xp.take_along_axis(x, index, axis)

    def index_copy_(self, dst: Any, axis: int, index: Any, src: Any, **_options: Any) -> Any:
        return self.assign_(dst, self.slices(axis, index), src, unique=True)

    def scatter_(self, dst: Any, axis: int, index: Any, src: Any, **options: Any) -> Any:
        return self.assign_(dst, self.cells(axis, index), src, options.get("unique", False))

    def index_reduce_(
        self, dst: Any, axis: int, index: Any, src: Any, op: str, **_options: Any
    ) -> Any:
        key = self.slices(axis, index)
        if op != "mean":
            return self.reduce_(dst, key, src, op)
        counts = self.bincount(index, None, dst.shape[axis]) + 1
        return self.divide_(self.reduce_(dst, key, src, "sum"), along(counts, axis, dst.ndim))

    def scatter_reduce_(
        self, dst: Any, axis: int, index: Any, src: Any, op: str, **_options: Any
    ) -> Any:
        key = self.cells(axis, index)
        if op != "mean":
            return self.reduce_(dst, key, src, op)
        counts = self.reduce_(self.xp.ones(dst.shape, "int32"), key, 1, "sum")
        return self.divide_(self.reduce_(dst, key, src, "sum"), counts)

    def slices(self, axis: int, index: Any) -> Any:
        """An index for each slice, as a subscript."""
        return (*[slice(None)] * axis, index) if axis else index

    def cells(self, axis: int, index: Any) -> tuple[Any, ...]:
        """An index for each element, as a subscript."""
        return tuple(index if a == axis else self.positions(index, a) for a in range(index.ndim))

    def positions(self, x: Any, axis: int) -> Any:
        return along(self.arange(x.shape[axis]), axis, x.ndim)

    def assign_(self, dst: Any, key: Any, src: Any, unique: bool) -> Any:
        dst[key] = src
        return dst

    def reduce_(self, dst: Any, key: Any, src: Any, op: str) -> Any:
        raise NotImplementedError

    def divide_(self, x: Any, counts: Any) -> Any:
        x /= counts.astype(x.dtype)
        return x

    def bincount(self, x: Any, weights: Any, minlength: int, **_options: Any) -> Any:
        return self.xp.bincount(x, weights, minlength)

    def fill_(self, x: Any, value: float) -> Any:
        x.fill(value)
        return x

    def copy_(self, dst: Any, src: Any) -> Any:
        dst[...] = src
        return dst

    def scalar(self, x: Any, value: float) -> Any:
        """A number that keeps x's dtype in a selection."""
        return x.dtype.type(value)

    def mask(self, x: Any, band: Band) -> Any:
        """The band as a bool matrix. A peer gets it for free."""
        key = (x.shape[-2], x.shape[-1], band)
        if key not in self._masks:
            self._masks[key] = self.new_mask(x, band)
        return self._masks[key]

    def new_mask(self, x: Any, band: Band) -> Any:
        (rows, cols), (low, high) = x.shape[-2:], band
        row, col = self.arange(rows)[:, None], self.arange(cols)
        if low is None or high is None:
            return col <= row + high if low is None else col >= row + low
        return (col >= row + low) & (col <= row + high)

    def arange(self, count: int) -> Any:
        return self.xp.arange(count, dtype=self.xp.int32)


class Eager(Peer):
    """A library that can also make the data, and so the expected result."""

    def random_bytes(self, count: int, seed: int) -> Any:
        raise NotImplementedError

    def random_reals(self, count: int, seed: int) -> Any:
        """float64, uniform in [0, 1)."""
        raise NotImplementedError

    def store(self, values: Any, dtype: str) -> Any:
        """The values, cast, in memory that is aligned to 64 bytes."""
        raise NotImplementedError


def along(vector: Any, axis: int, rank: int) -> Any:
    """A vector that broadcasts along one axis."""
    return vector.reshape([-1 if a == axis else 1 for a in range(rank)])


def as_bytes(storage: Any) -> Any:
    """Flat storage as uint8, which every library exchanges."""
    is_tensor = hasattr(storage, "untyped_storage")
    return storage.view(importlib.import_module("torch").uint8 if is_tensor else "uint8")
