"""NumPy and CuPy."""

import importlib
from typing import Any

import numpy as np

from restride.bench.layout import Layout, item_bytes
from restride.bench.peers.base import Eager, as_bytes
from restride.bench.workload import COMPARISONS

_UFUNCS = {"sum": "add", "prod": "multiply", "min": "minimum", "max": "maximum"}


class NumPy(Eager):
    """NumPy, or CuPy on a GPU. Unless `exact`, it runs float16 in place of bfloat16."""

    functions_with_out = (*COMPARISONS, "evaluate")

    def __init__(self, device: str, exact: bool = False) -> None:
        super().__init__("numpy" if device == "cpu" else "cupy", device)
        self._exact = exact
        if device != "cpu":
            self.xp.cuda.Device(int(device.partition(":")[2])).use()

    def dtype(self, name: str) -> Any:
        if name != "bfloat16":
            return name
        return importlib.import_module("ml_dtypes").bfloat16 if self._exact else "float16"

    def random_bytes(self, count: int, seed: int) -> Any:
        words = self.xp.random.default_rng(seed).integers(0, 2**32 - 1, count // 4 + 1, np.uint32)
        return words.view("uint8")[:count]

    def random_reals(self, count: int, seed: int) -> Any:
        return self.xp.random.default_rng(seed).random(count)

    def store(self, values: Any, dtype: str) -> Any:
        size = values.size * item_bytes(dtype)
        block = self.xp.empty(size + 64, "uint8")
        start = -block.ctypes.data % 64 if self.device == "cpu" else 0
        return self.copy_(block[start : start + size].view(self.dtype(dtype)), values)

    def view(self, layout: Layout, storage: Any) -> Any:
        flat = self.xp.from_dlpack(as_bytes(storage)).view(self.dtype(layout.dtype))
        return layout.view(self.xp, flat)

    def contiguous(self, x: Any, dtype: str | None) -> Any:
        return x.astype(self.dtype(dtype), order="C") if dtype else x.copy(order="C")

    def evaluate(self, x: Any, dtype: str | None = None, out: Any = None) -> Any:
        if out is not None:
            return self.copy_(out, x)
        return x.astype(dtype or x.dtype, order="C", copy=False)

    def diag_embed(self, x: Any, k: int) -> Any:
        side = x.shape[-1] + abs(k)
        return self.set_diagonal_(self.xp.zeros((*x.shape[:-1], side, side), x.dtype), x, k)

    def diagonal_scatter(self, x: Any, values: Any, k: int, *_axes: int) -> Any:
        return self.set_diagonal_(x.copy(), values, k)

    def set_diagonal_(self, x: Any, values: Any, k: int) -> Any:
        diagonal = x.diagonal(k, -2, -1)
        if self.device == "cpu":
            diagonal.setflags(write=True)
        diagonal[...] = values
        return x

    def fill_upper_(self, x: Any, value: float, k: int) -> Any:
        self.xp.copyto(x, self.scalar(x, value), where=self.mask(x, (k, None)))
        return x

    def reduce_(self, dst: Any, key: Any, src: Any, op: str) -> Any:
        getattr(self.xp, _UFUNCS[op]).at(dst, key, src)
        return dst
