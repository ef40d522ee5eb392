"""The fewest bytes that a job must move: whole sectors, with a read for each one partly written."""

import dataclasses
import math

import numpy as np
import numpy.typing as npt

from restride.bench.layout import Layout, item_bytes

SECTOR_BYTES = 32
_SAMPLES = 8192

Integers = npt.NDArray[np.int64]
Band = tuple[int | None, int | None]


@dataclasses.dataclass(frozen=True)
class Access:
    """The elements of a layout that are read or written: those with low <= col - row <= high."""

    layout: Layout
    written: bool = False
    band: Band = (None, None)
    #: How much of it an index reaches.
    fraction: float = 1


def floor_bytes(access: Access) -> float:
    """Each touched element pays its share of its sector. The mean share comes from a sample, and
    is exact where every sector is alike.
    """
    cells = _Cells(access)
    if cells.count == 0:
        return 0
    per_sector = SECTOR_BYTES // item_bytes(access.layout.dtype)
    first = cells.sample() // per_sector * per_sector
    touched = cells.contains(first[:, None] + np.arange(per_sector)).sum(axis=1)
    passes = 1 + (access.written & (touched < per_sector))
    return float(access.fraction * cells.count * SECTOR_BYTES * np.mean(passes / touched))


class _Cells:
    """The distinct positions in storage that an access touches."""

    def __init__(self, access: Access) -> None:
        layout = access.layout
        self._start = layout.start
        # A vector is a matrix of one row, and a broadcast axis touches what one index does.
        self._strides = (0, *layout.strides)
        self._shape = [
            n if s else 1 for n, s in zip((1, *layout.shape), self._strides, strict=True)
        ]
        low, high = access.band if all(self._strides[-2:]) else (None, None)
        *batch, rows, cols = self._shape
        self._low = 1 - rows if low is None else max(low, 1 - rows)
        self._high = cols - 1 if high is None else min(high, cols - 1)
        in_band = self._count_up_to(self._high) - self._count_up_to(self._low - 1)
        self.count = math.prod(batch) * max(in_band, 0)

    def _count_up_to(self, k: int) -> int:
        """A matrix's cells with col - row <= k."""
        rows, cols = self._shape[-2:]

        def triangle(side: int) -> int:
            return max(side, 0) * (side + 1) // 2

        def clipped(side: int) -> int:
            return triangle(side) - triangle(side - cols)

        return clipped(k + rows) - clipped(k)

    def sample(self) -> Integers:
        """Positions drawn uniformly."""
        rng = np.random.default_rng(0)
        *batch, rows, cols = self._shape
        row = rng.integers(max(0, -self._high), min(rows, cols - self._low), _SAMPLES)
        if self._high - self._low < cols:
            col = row + rng.integers(self._low, self._high + 1, _SAMPLES)
        else:
            col = rng.integers(0, cols, _SAMPLES)
        index = [*(rng.integers(0, extent, _SAMPLES) for extent in batch), row, col]
        positions: Integers = self._start + np.dot(self._strides, index)
        kept: Integers = positions[(col >= 0) & (col < cols) & self._in_band(col - row)]
        return kept

    def contains(self, positions: Integers) -> npt.NDArray[np.bool_]:
        """Decodes positions from the largest stride down, as a layout's strides nest."""
        axes = list(zip(self._shape, self._strides, strict=True))
        rest = positions - self._start - sum(min(0, (n - 1) * s) for n, s in axes)
        inside = rest >= 0
        index = [np.zeros_like(rest)] * len(axes)
        for axis in sorted(range(len(axes)), key=lambda axis: -abs(axes[axis][1])):
            extent, stride = axes[axis]
            if extent > 1:
                steps, rest = np.divmod(rest, abs(stride))
                inside &= steps < extent
                index[axis] = steps if stride > 0 else extent - 1 - steps
        inside &= (rest == 0) & self._in_band(index[-1] - index[-2])
        return inside

    def _in_band(self, offsets: Integers) -> npt.NDArray[np.bool_]:
        return (offsets >= self._low) & (offsets <= self._high)
