"""An operand's layout, as the steps by which every library can make it."""

from __future__ import annotations

import dataclasses
import itertools
import math
from typing import Any

Shape = tuple[int, ...]

#: Those that every peer can compute with.
DTYPES = (
    "bool",
    "uint8",
    "int8",
    "int16",
    "int32",
    "int64",
    "float16",
    "bfloat16",
    "float32",
    "float64",
    "complex64",
    "complex128",
)

_SHORT_KINDS = {"bfloat": "bf", "float": "f", "uint": "u", "int": "i", "complex": "c"}


def item_bytes(dtype: str) -> int:
    """The size of one element."""
    return 1 if dtype == "bool" else int("".join(filter(str.isdigit, dtype))) // 8


def short_name(dtype: str) -> str:
    """Such as "bf16" for "bfloat16"."""
    kind = dtype.rstrip("0123456789")
    return _SHORT_KINDS.get(kind, kind) + dtype[len(kind) :]


def row_major_strides(shape: Shape) -> Shape:
    """In elements."""
    return tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape)))


@dataclasses.dataclass(frozen=True)
class Layout:
    """A row-major `base` that starts `offset` elements into its storage, and is then sliced by
    `index` (with positive steps), transposed by `axes`, reversed along `flips` and broadcast to
    `expanded`.
    """

    dtype: str
    base: Shape
    index: tuple[slice, ...] = ()
    axes: Shape | None = None
    flips: Shape = ()
    expanded: Shape | None = None
    offset: int = 0
    #: The distribution of its values, and that one's parameter. See data.py.
    draw: tuple[str, int] = ("noise", 0)

    def transposed(self) -> Layout:
        """With the last two axes exchanged."""
        *batch, rows, cols = self._order()
        return dataclasses.replace(self, axes=(*batch, cols, rows))

    def holding(self, kind: str, n: int = 0) -> Layout:
        """With values of another distribution."""
        return dataclasses.replace(self, draw=(kind, n))

    @property
    def storage_elements(self) -> int:
        """The length of the storage."""
        return self.offset + math.prod(self.base)

    @property
    def shape(self) -> Shape:
        """The operand's."""
        return self.expanded or tuple(len(steps) for steps in self._steps())

    @property
    def strides(self) -> Shape:
        """The operand's, in elements."""
        return tuple(
            steps.step * (-1 if axis in self.flips else 1) if len(steps) == extent else 0
            for axis, (steps, extent) in enumerate(zip(self._steps(), self.shape, strict=True))
        )

    @property
    def start(self) -> int:
        """Where in the storage the operand's first element lies."""
        return self.offset + sum(
            steps[-1 if axis in self.flips else 0] for axis, steps in enumerate(self._steps())
        )

    def view(self, xp: Any, storage: Any) -> Any:
        """The operand in the array namespace `xp`, from its flat storage."""
        array = storage[self.offset :].reshape(self.base)[self.index]
        array = xp.transpose(array, self._order())
        array = xp.flip(array, self.flips) if self.flips else array
        return xp.broadcast_to(array, self.expanded) if self.expanded else array

    def __str__(self) -> str:
        text = f"{short_name(self.dtype)} {'x'.join(map(str, self.shape))}"
        if self.strides != row_major_strides(self.shape):
            text += f" strides ({','.join(map(str, self.strides))})"
        return f"{text} +{self.start}" if self.start else text

    def _order(self) -> Shape:
        return self.axes or tuple(range(len(self.base)))

    def _steps(self) -> list[range]:
        """For each axis, its elements' distances from the start of the base."""
        cuts = itertools.chain(self.index, itertools.repeat(slice(None)))
        steps = [
            range(0, extent * stride, stride)[cut]
            for extent, stride, cut in zip(
                self.base, row_major_strides(self.base), cuts, strict=False
            )
        ]
        return [steps[axis] for axis in self._order()]
