"""JAX, compiled."""

import functools
import importlib
import os
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from restride.bench.floor import Band
from restride.bench.layout import Layout
from restride.bench.peers.base import Peer
from restride.bench.workload import Workload


class Jax(Peer):
    """jax.jit. It makes its views inside the kernel, and a new array where others write one."""

    def __init__(self, device: str) -> None:
        os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
        super().__init__("jax.numpy", device)
        self._jax = importlib.import_module("jax")
        self._jax.config.update("jax_enable_x64", True)

    def bind(self, workload: Workload, storages: Sequence[Any]) -> Callable[[], Any]:
        def call(*arrays: Any) -> Any:
            pairs = zip(workload.operands, arrays, strict=True)
            return workload.call(self, *(x.view(self.xp, array.ravel()) for x, array in pairs))

        return functools.partial(self._jax.jit(call), *map(self.view, workload.operands, storages))

    def view(self, layout: Layout, storage: Any) -> Any:
        base = storage if layout.offset else storage.reshape(layout.base)
        if self.device == "cpu" and isinstance(base, np.ndarray):
            return self._jax.device_put(base, self._jax.devices("cpu")[0], may_alias=True)
        return self.xp.from_dlpack(base)

    def wait(self, result: Any) -> None:
        result.block_until_ready()

    def contiguous(self, x: Any, dtype: str | None) -> Any:
        return self.xp.array(x, dtype, copy=True)

    def evaluate(self, x: Any, dtype: str | None = None, out: Any = None) -> Any:
        return x.astype(dtype or (x if out is None else out).dtype)

    def copy_(self, dst: Any, src: Any) -> Any:
        return self.xp.array(src, dst.dtype, copy=True)

    def diag_embed(self, x: Any, k: int) -> Any:
        side = x.shape[-1] + abs(k)
        return self.set_diagonal_(self.xp.zeros((*x.shape[:-1], side, side), x.dtype), x, k)

    def diagonal_scatter(self, x: Any, values: Any, k: int, *_axes: int) -> Any:
        return self.set_diagonal_(x, values, k)

    def set_diagonal_(self, x: Any, values: Any, k: int) -> Any:
        before = max(k, 0)
        widths = [(0, 0)] * (x.ndim - 2) + [(before, x.shape[-1] - values.shape[-1] - before)]
        return self.xp.where(self.mask(x, (k, k)), self.xp.pad(values, widths)[..., None, :], x)

    def fill_upper_(self, x: Any, value: float, k: int) -> Any:
        return self.tril(x, k - 1, value)

    def fill_(self, x: Any, value: float) -> Any:
        return self.xp.full_like(x, value)

    def index_select(self, x: Any, axis: int, index: Any, **_options: Any) -> Any:
        return x[self.slices(axis, index)]

    def assign_(self, dst: Any, key: Any, src: Any, unique: bool) -> Any:
        return dst.at[key].set(src, unique_indices=unique)

    def reduce_(self, dst: Any, key: Any, src: Any, op: str) -> Any:
        return getattr(dst.at[key], {"sum": "add", "prod": "multiply"}.get(op, op))(src)

    def bincount(self, x: Any, weights: Any, minlength: int, **_options: Any) -> Any:
        return self.xp.bincount(x, weights, length=minlength)

    def mask(self, x: Any, band: Band) -> Any:
        return self.new_mask(x, band)
