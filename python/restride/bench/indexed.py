"""Workloads of the index operations."""

import dataclasses
from collections.abc import Callable
from typing import Any

from restride.bench.floor import SECTOR_BYTES, Access
from restride.bench.layout import Layout, Shape, item_bytes, short_name
from restride.bench.workload import Workload

_ODD = ("odd", 0)
#: The values of a min or max are spread this widely, so that few are equal.
_SPREAD = 2**24
_HALF_SPREAD = 2**15


def _index(count: int, kind: str, n: int) -> Layout:
    return Layout("int64", (count,), draw=(kind, n))


def _with(workload: Workload, options: dict[str, Any]) -> Workload:
    """Names the options. Peers have none but `deterministic`, so other rows share their times."""
    name = " ".join([workload.name, *(f"{key}={value}" for key, value in options.items())])
    if options.get("deterministic"):
        return dataclasses.replace(workload, name=name, only_peer="torch")
    return dataclasses.replace(workload, name=name, peers_as_in=workload.name)


def _describe(dtype: str, shape: Shape, n: int, kind: str) -> str:
    return f"{short_name(dtype)} {'x'.join(map(str, shape))} into {n} {kind}"


def _reach(table: Layout, axis: int, count: int, written: bool = False) -> Access:
    """The sectors that so many different indices touch."""
    step_bytes = abs(table.strides[axis]) * item_bytes(table.dtype) or SECTOR_BYTES
    missed = max(0, 1 - count / table.shape[axis])
    return Access(table, written, fraction=1 - missed ** max(1, SECTOR_BYTES // step_bytes))


def _name(function: str, table: Layout, axis: int, index: Layout) -> str:
    return f"{function} {table} axis {axis} by {index.draw[0]} {index}"


def _in_float32(call: Callable[..., Any]) -> Callable[..., Any]:
    """A reduction of narrow floats that rounds once, which no peer's does."""

    def reference(api: Any, table: Any, index: Any, src: Any) -> Any:
        wide = call(api, api.contiguous(table, "float32"), index, api.contiguous(src, "float32"))
        return api.copy_(table, wide)

    return reference


def _last_wins(axis: int) -> Callable[..., Any]:
    """A scatter_ that takes the last among equal indices, which no peer does on a GPU."""

    def reference(api: Any, table: Any, index: Any, src: Any) -> Any:
        ranks = api.xp.broadcast_to(api.positions(src, axis) + 1, src.shape)
        last = api.xp.zeros_like(table, dtype=ranks.dtype)
        api.scatter_reduce_(last, axis, index, ranks, "max")
        winners = api.gather(src, axis, (last - 1).clip(0))
        return api.copy_(table, api.where(last > 0, winners, table))

    return reference


def gather(function: str, table: Layout, axis: int, index: Layout, **options: Any) -> Workload:
    """rs.gather or rs.index_select, by name."""
    shape = index.shape
    if function == "index_select":
        shape = (*table.shape[:axis], *index.shape, *table.shape[axis + 1 :])
    result = Access(Layout(table.dtype, shape), written=True)
    workload = Workload(
        _name(function, table, axis, index),
        (table, index),
        lambda api, table, index: getattr(api, function)(table, axis, index, **options),
        (_reach(table, axis, shape[axis]), Access(index), result),
    )
    return _with(workload, options)


def assign(
    function: str, table: Layout, axis: int, index: Layout, src: Layout, **options: Any
) -> Workload:
    """rs.scatter_ or rs.index_copy_, by name. Only the first may have equal indices."""
    workload = Workload(
        f"{_name(function, table, axis, index)} from {src}",
        (table, index, src),
        lambda api, table, index, src: getattr(api, function)(table, axis, index, src, **options),
        (Access(index), Access(src), _reach(table, axis, src.shape[axis], written=True)),
        in_place=True,
        reference=None if index.draw[0] == "unique" else _last_wins(axis),
    )
    return _with(workload, options)


def _reduce(
    function: str, op: str, table: Layout, axis: int, index: Layout, src: Layout, **options: Any
) -> Workload:
    picks = op in ("min", "max")
    if picks:
        spread = _HALF_SPREAD if src.dtype == "float16" else _SPREAD
        table = table.holding("constant", -1 if op == "max" else spread)
        src = src.holding("uniform", spread)
    else:
        table, src = table.holding("odd"), src.holding("sign" if op == "prod" else "odd")

    def call(api: Any, table: Any, index: Any, src: Any) -> Any:
        # A table that has seen these values would skip the work of a min or max.
        fresh = api.contiguous(table, None) if picks else table
        return getattr(api, function)(fresh, axis, index, src, op, **options)

    reached = (_reach(table, axis, src.shape[axis], written) for written in (False, True))
    return Workload(
        f"{_name(f'{function} {op}', table, axis, index)} from {src}",
        (table, index, src),
        call,
        (Access(index), Access(src), *reached),
        in_place=not picks,
        reference=_in_float32(call) if not picks and src.dtype.endswith("float16") else None,
        scatters=function == "index_reduce_",
    )


def reduce(
    function: str, op: str, table: Layout, axis: int, index: Layout, src: Layout, **options: Any
) -> Workload:
    """rs.scatter_reduce_ or rs.index_reduce_, by name, on values whose order does not matter."""
    return _with(_reduce(function, op, table, axis, index, src, **options), options)


def index_reduce_(op: str, dtype: str, shape: Shape, n: int, kind: str, **options: Any) -> Workload:
    """The rows of a source of this shape, into a table of `n`."""
    table, index = Layout(dtype, (n, *shape[1:])), _index(shape[0], kind, n)
    workload = _reduce("index_reduce_", op, table, 0, index, Layout(dtype, shape), **options)
    name = f"index_reduce_ {op} {_describe(dtype, shape, n, kind)}"
    return _with(dataclasses.replace(workload, name=name), options)


def bincount(
    dtype: str, count: int, n: int, kind: str, weights: str | None = None, **options: Any
) -> Workload:
    """With bounds="skip" it passes `length`, and so need not find the largest value."""
    every_byte = (dtype, n, kind) == ("uint8", 256, "uniform")
    x = Layout(dtype, (count,), draw=("noise", 0) if every_byte else (kind, n))
    operands = (x, Layout(weights, (count,), draw=_ODD)) if weights else (x,)
    sizing = {"length": n} if options else {}

    def call(api: Any, x: Any, weights: Any = None) -> Any:
        return api.bincount(x, weights, n, **sizing)

    workload = Workload(
        f"bincount {_describe(dtype, (count,), n, kind)}{' weighted' if weights else ''}",
        operands,
        call,
        (*map(Access, operands), Access(Layout(weights or "int64", (n,)), written=True)),
        reference=lambda api, *arrays: api.contiguous(call(api, *arrays), weights),
    )
    return _with(workload, sizing)


def index_select(table: Layout, **options: Any) -> Workload:
    """Every row once, in a random order."""
    rows = table.shape[0]
    return gather("index_select", table, 0, _index(rows, "unique", rows), **options)


def cache_write(cache: Layout, tokens: int, **options: Any) -> Workload:
    """A few rows into a large table."""
    rows = Layout(cache.dtype, (tokens, *cache.shape[1:]))
    return assign(
        "index_copy_", cache, 0, _index(tokens, "unique", cache.shape[0]), rows, **options
    )


def message_passing(nodes: int, edges: int, width: int, **options: Any) -> Workload:
    """out[target] += weight * x[source], over the edges of a power-law graph."""
    features = Layout("float32", (nodes, width), draw=_ODD)
    ends = _index(edges, "zipf", nodes)
    weights = Layout("float32", (edges, 1), draw=_ODD)

    def call(api: Any, out: Any, x: Any, source: Any, target: Any, weight: Any) -> Any:
        messages = api.index_select(api.lazy(x), 0, source, **options) * weight
        return api.index_reduce_(out, 0, target, messages, "sum", **options)

    operands = (features, features, ends, ends, weights)
    workload = Workload(
        f"gather, scale and sum {features} over {edges} zipf edges",
        operands,
        call,
        (*map(Access, operands), Access(features, written=True)),
        in_place=True,
        scatters=True,
    )
    return _with(workload, options)
