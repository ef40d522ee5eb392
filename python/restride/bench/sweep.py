"""Random operations on layouts that nobody tuned for."""

import dataclasses
import math
import random
from collections.abc import Callable

from restride.bench import indexed
from restride.bench import workload as op
from restride.bench.data import INDEX_DRAWS
from restride.bench.layout import DTYPES, Layout, Shape, item_bytes
from restride.bench.random_layouts import RandomLayouts
from restride.bench.workload import Workload

_REAL_DTYPES = tuple(dtype for dtype in DTYPES if not dtype.startswith("complex"))
_ARITHMETIC_DTYPES = ("float16", "bfloat16", "float32", "float32", "float64", "int32", "int64")
#: With the longest axis that each is drawn for.
_INDEX_DTYPES = {"uint8": 2**8 - 1, "int16": 2**15 - 1, "int32": 2**31 - 1, "int64": 2**63 - 1}


class _Maps(RandomLayouts):
    """Copies, bands, comparisons and expressions."""

    def workload(self) -> Workload:
        kinds = {self._permute: 5, self._copy: 5, self._band: 6, self._compare: 5, self._lazy: 2}
        return self.rng.choices(list(kinds), list(kinds.values()))[0]()

    def _permute(self) -> Workload:
        dtype, cast = self._dtypes(DTYPES)
        if self.chance(0.2):
            shape = self.shape(dtype)
            return op.flip(self.layout(dtype, shape), self.some_axes(len(shape)))
        shape = self.shape(dtype, cast, least_rank=2)
        axes = tuple(self.rng.sample(range(len(shape)), len(shape)))
        return op.permute(self.mostly_plain(dtype, shape), axes, None if cast == dtype else cast)

    def _copy(self) -> Workload:
        dtype, cast = self._dtypes(DTYPES)
        shape = self.shape(dtype, cast)
        if self.chance(0.12):
            return op.fill_(self.layout(dtype, shape, writable=True), 1)
        if self.chance(0.5):
            return op.copy_(self.layout(cast, shape, writable=True), self.layout(dtype, shape))
        return op.contiguous(self.layout(dtype, shape), None if cast == dtype else cast)

    def _band(self) -> Workload:
        dtype = self.rng.choice(DTYPES)
        shape = self.shape(dtype, least_rank=2, most_rank=4)
        *batch, rows, cols = shape
        k = self.rng.choice([0, 0, 1, -1, self.rng.randrange(1 - rows, cols)])
        x = self.layout(dtype, shape)
        side = round(math.sqrt(rows * cols))
        kinds: list[Callable[[], Workload]] = [
            lambda: self._maybe_into(op.triu(x, k)),
            lambda: self._maybe_into(op.tril(x, k)),
            lambda: self._maybe_into(op.band(x, k - self.rng.randrange(rows), k)),
            lambda: op.fill_upper_(self.layout(dtype, shape, writable=True), 1, k),
            lambda: op.symmetrize_(self.layout(dtype, (*batch, side, side), writable=True)),
            lambda: op.diagonal(x, k),
            lambda: op.diagonal_scatter(x, k),
            lambda: op.diag_embed(self.layout(dtype, (*batch, side)), max(min(k, 1), -1)),
        ]
        return self.rng.choice(kinds)()

    def _compare(self) -> Workload:
        dtype, other = self._dtypes(_REAL_DTYPES)
        shape = self.shape(dtype, other)
        x = self.layout(dtype, shape)
        partner = self.partner(shape)
        if self.chance(0.5):
            row = op.compare(self.rng.choice(op.COMPARISONS), x, self.layout(other, partner))
        elif self.chance(0.5):
            row = op.masked_fill(x, self.layout("bool", partner))
        else:
            row = op.where(self.layout("bool", partner), x, self.layout(dtype, shape))
        return self._maybe_into(row)

    def _lazy(self) -> Workload:
        dtype = self.rng.choice(_ARITHMETIC_DTYPES)
        shape = self.shape(dtype)
        others = (self.mostly_plain(dtype, self.partner(shape)) for _ in range(2))
        formula = self.rng.choice(list(op.FORMULAS))
        return self._maybe_into(op.evaluate(formula, self.layout(dtype, shape), *others))

    def _maybe_into(self, row: Workload) -> Workload:
        if not self.chance(0.2):
            return row
        result = row.accesses[-1].layout
        return op.into(self.layout(result.dtype, result.shape, writable=True), row)

    def _dtypes(self, choices: tuple[str, ...]) -> tuple[str, str]:
        """A dtype, and the same again or one that it can be cast to."""
        dtype = self.rng.choice(choices)
        mixed = dtype in _REAL_DTYPES and self.chance(0.3)
        return dtype, self.rng.choice(_REAL_DTYPES) if mixed else dtype


class _Indexed(RandomLayouts):
    """Gathers, scatters and counts, with an index for each slice or for each element."""

    def workload(self) -> Workload:
        kinds = {self._gather: 6, self._assign: 4, self._reduce: 8, self._count: 2}
        return self.rng.choices(list(kinds), list(kinds.values()))[0]()

    def _gather(self) -> Workload:
        dtype, per_element = self.rng.choice(DTYPES), self.chance(0.4)
        shape, axis = self._shape_and_axis(dtype, per_element)
        count, n = self.rng.sample([shape[axis], self._at_most(shape[axis])], 2)
        kind = self.rng.choice(INDEX_DRAWS[:3]) if count > n else "unique"
        index = self._index(_resized(shape, axis, count), axis, per_element, kind, n)
        table = self.mostly_plain(dtype, _resized(shape, axis, n))
        function = "gather" if per_element else "index_select"
        return indexed.gather(function, table, axis, index, bounds="skip")

    def _assign(self) -> Workload:
        dtype, per_element = self.rng.choice(DTYPES), self.chance(0.5)
        shape, axis = self._shape_and_axis(dtype, per_element)
        source = _resized(shape, axis, self._at_most(shape[axis]))
        index = self._index(source, axis, per_element, "unique", shape[axis])
        promise = {"unique": True} if index.draw[0] == "unique" and self.chance(0.5) else {}
        table, src = self.mostly_plain(dtype, shape, True), self.mostly_plain(dtype, source)
        function = "scatter_" if per_element else "index_copy_"
        return indexed.assign(function, table, axis, index, src, bounds="skip", **promise)

    def _reduce(self) -> Workload:
        dtype, per_element = self.rng.choice(_ARITHMETIC_DTYPES), self.chance(0.35)
        shape, axis = self._shape_and_axis(dtype, per_element)
        n = max(2, round(shape[axis] ** self.rng.uniform(0.2, 1)))
        reductions = ["sum", "sum", "sum", "min", "max", "prod"] + ["mean"] * ("float" in dtype)
        reduction = self.rng.choice(reductions)
        # PyTorch counts a mean's entries in float32, which a hot index would exhaust.
        kind = self.rng.choice(INDEX_DRAWS[:2] if reduction == "mean" else INDEX_DRAWS)
        index = self._index(shape, axis, per_element, kind, n)
        table = Layout(dtype, _resized(shape, axis, n))
        if reduction not in ("min", "max"):
            table = self.mostly_plain(dtype, table.shape, writable=True)
        function = "scatter_reduce_" if per_element else "index_reduce_"
        src = self.mostly_plain(dtype, shape)
        return indexed.reduce(function, reduction, table, axis, index, src, bounds="skip")

    def _count(self) -> Workload:
        dtype = self.rng.choice(list(_INDEX_DTYPES))
        weights = self.rng.choice((None, None, "float32"))
        count = max(2, int(self.size / max(item_bytes(dtype), 4)))
        n = min(max(2, round(count ** self.rng.uniform(0.1, 0.9))), _INDEX_DTYPES[dtype])
        kind = self.rng.choice(INDEX_DRAWS)
        return indexed.bincount(dtype, count, n, kind, weights, bounds="skip")

    def _shape_and_axis(self, dtype: str, per_element: bool) -> tuple[Shape, int]:
        if self.chance(0.4):
            width = self.rng.choice((1, round(2 ** self.rng.uniform(1, 9))))
            row_bytes = width * max(item_bytes(dtype), 8 * per_element)
            rows = max(2, int(self.size / max(row_bytes, 8)))
            return (rows, width) if width > 1 else (rows,), 0
        shape = self.shape(dtype, "int64" if per_element else dtype, least_rank=2, most_rank=4)
        return shape, self.rng.randrange(len(shape))

    def _at_most(self, extent: int) -> int:
        return extent if self.chance(0.5) else max(2, round(extent / 2 ** self.rng.uniform(0, 4)))

    def _index(self, shape: Shape, axis: int, per_element: bool, kind: str, n: int) -> Layout:
        """Indices below n, for a source or result of this shape."""
        fitting = [dtype for dtype, longest in _INDEX_DTYPES.items() if n <= longest]
        dtype = self.rng.choice(fitting) if self.chance(0.4) else "int64"
        if not per_element:
            return Layout(dtype, (shape[axis],), draw=(kind, n))
        if self.chance(0.2):
            lane = _resized((1,) * len(shape), axis, shape[axis])
            return Layout(dtype, lane, expanded=shape, draw=(kind, n))
        if axis == len(shape) - 1:
            return Layout(dtype, shape, draw=(kind, n))
        return self.mostly_plain(dtype, shape).holding("uniform", n)


def _resized(shape: Shape, axis: int, extent: int) -> Shape:
    return (*shape[:axis], extent, *shape[axis + 1 :])


def random_workloads(count: int, seed: int, least_bytes: int, most_bytes: int) -> list[Workload]:
    """Workloads whose sizes are spread evenly over the logarithm of the range."""
    rng = random.Random(seed)

    def draw() -> Workload:
        size = least_bytes * (most_bytes / least_bytes) ** rng.random()
        if rng.random() < 0.22:
            return dataclasses.replace(_Indexed(rng, size).workload(), family="random index")
        return dataclasses.replace(_Maps(rng, size).workload(), family="random")

    return [draw() for _ in range(count)]
