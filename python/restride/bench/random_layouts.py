"""Random shapes, and random ways to hold them in memory."""

import math
import random

from restride.bench.layout import Layout, Shape, item_bytes

_MAX_RANK = 12


class RandomLayouts:
    """Draws the operands of a workload whose largest one has about `size` bytes."""

    def __init__(self, rng: random.Random, size: float) -> None:
        self.rng = rng
        self.size = size

    def chance(self, probability: float) -> bool:
        """True that often."""
        return self.rng.random() < probability

    def some_axes(self, rank: int) -> Shape:
        """One or two, in order."""
        return tuple(sorted(self.rng.sample(range(rank), self.rng.randint(1, min(rank, 2)))))

    def shape(self, *dtypes: str, least_rank: int = 1, most_rank: int = _MAX_RANK) -> Shape:
        """One that fills the size in the widest of the dtypes."""
        elements = max(self.size / max(map(item_bytes, dtypes)), 4)
        most_rank = min(most_rank, int(math.log2(elements)), 5 if self.chance(0.7) else _MAX_RANK)
        shape = []
        for remaining in range(self.rng.randint(least_rank, most_rank), 1, -1):
            extent = elements ** (self.rng.uniform(0.4, 1.6) / remaining)
            if self.chance(0.25):
                extent = self.rng.randint(2, 7)
            elif self.chance(0.3):
                extent = 2 ** round(math.log2(extent))
            shape.append(max(2, int(min(extent, elements / 2 ** (remaining - 1)))))
            elements /= shape[-1]
        shape.append(max(2, round(elements)))
        self.rng.shuffle(shape)
        return tuple(shape)

    def partner(self, shape: Shape) -> Shape:
        """A shape that broadcasts to this one."""
        return tuple(1 if self.chance(0.2) else extent for extent in shape)

    def layout(self, dtype: str, shape: Shape, writable: bool = False) -> Layout:
        """Permuted, sliced and misaligned at random; unless `writable`, reversed and broadcast."""
        rank = len(shape)
        stored = list(shape)
        broadcast = not writable and rank > 1 and self.chance(0.15)
        if broadcast:
            stored[self.rng.randrange(rank)] = 1
        axes = tuple(self.rng.sample(range(rank), rank) if self.chance(0.35) else range(rank))
        base = [stored[axes.index(axis)] for axis in range(rank)]
        index = [slice(None)] * rank
        for axis in self.some_axes(rank) if self.chance(0.35) else ():
            step = self.rng.randint(2, 3) if self.chance(0.25) else 1
            start, end = (self.rng.randint(0, min(3, base[axis] // 2)) for _ in range(2))
            index[axis] = slice(start, start + base[axis] * step, step)
            base[axis] = index[axis].stop + end
        return Layout(
            dtype,
            tuple(base),
            tuple(index),
            axes,
            flips=self.some_axes(rank) if not writable and self.chance(0.15) else (),
            expanded=shape if broadcast else None,
            offset=self.rng.randint(1, 15) if self.chance(0.25) else 0,
        )

    def mostly_plain(self, dtype: str, shape: Shape, writable: bool = False) -> Layout:
        """Row-major more often than not."""
        return self.layout(dtype, shape, writable) if self.chance(0.4) else Layout(dtype, shape)
